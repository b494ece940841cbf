// The table of functions. Only the rows in view are in the document.

const TABLE_ROW = 42;
const tableBox = byId('table-scroll');

let listed = []; // nodes of the tree of functions, in the table's order
let barOf = () => 0; // the length of a row's bar, from 0 to 1
let rendered = ''; // which of them are in the document

const functionTree = () => shown.profile.tree('functions');
const chosenFunction = () => state.focus || state.pick; // its index
const rowOf = index => listed.findIndex(node => functionTree().functionAt(node).index === index);

function listFunctions() {
  const tree = functionTree();
  const column = state.sort.replace('-', '');
  const direction = column === state.sort ? 1 : -1;
  const net = node => tree.value[column][node] - tree.base[column][node];
  const byName = new Intl.Collator('en').compare;
  const nameOf = node => shortName(tree.functionAt(node));
  const size = node => tree.value.total[node] + tree.base.total[node];
  const order = column === 'name'
    ? (a, b) => byName(nameOf(a), nameOf(b))
    : (a, b) => net(b) - net(a) || size(b) - size(a);
  listed = tree.children(0).filter(node => shown.found?.matches[tree.functionAt(node).index] ?? true);
  listed.sort((a, b) => direction * order(a, b));
  const barCost = node => Math.abs(netOf(tree.cost(node, column === 'total' ? 'total' : 'self')));
  const largest = listed.reduce((most, node) => Math.max(most, barCost(node)), 0);
  barOf = node => barCost(node) / (largest || 1);

  for (const heading of tableBox.querySelectorAll('th')) {
    if (heading.dataset.sort !== column) heading.removeAttribute('aria-sort');
    else heading.setAttribute('aria-sort', (column === 'name') === (direction > 0) ? 'ascending' : 'descending');
  }
  const all = counted(tree.count - 1, 'function');
  const count = shown.found ? `${withCommas(listed.length)} of ${all}` : all;
  const limit = tree.threshold > 0 ? ` of at least ${amount(shown.graph, tree.threshold)}` : '';
  const isWhole = shown.profile === shown.graph;
  const scope = isWhole ? 'over the whole profile' : 'in the selection';
  const doubt = !isWhole && shown.profile.isEstimated ? ' (approximate)' : '';
  byId('table-note').textContent = `${count}${limit}, ${scope}${doubt}`;
  byId('table-pane').className = shown.graph.mode;
  tableBox.scrollTop = 0;
  renderRows(true);
}

function tableRow(node, position) {
  const { graph } = shown;
  const tree = functionTree();
  const f = tree.functionAt(node);
  const fill = graph.mode === 'plain' ? fillOfFunction(f) : fillOfChange(tree.cost(node, 'total'));
  const [, bare, last] = formsOf(f);
  const qualifier = bare.endsWith(last) ? bare.slice(0, -last.length) : '';
  const origin = splitPlace(f.name)[1] || f.object || KIND_NAMES[f.kind];
  const sourceMark = graph.listings.has(f.index) ? element('span', 'tag', 'source') : '';
  const name = element('td', '',
    element('div', 'function', element('span', '', qualifier), element('span', '', last)),
    element('div', 'muted', swatch(fill), origin, sourceMark));
  name.title = f.name;
  name.style.setProperty('--share', barOf(node).toFixed(4));
  const cells = ['self', 'total'].map(column => element('td', '', ...figureLines(graph, tree.cost(node, column))));
  const row = element('tr', '', name, ...cells);
  Object.assign(row.dataset, { row: position, function: f.index });
  row.setAttribute('aria-selected', f.index === chosenFunction());
  return row;
}

function renderRows(always = false) {
  const BATCH = 20;
  const first = Math.max(Math.floor(tableBox.scrollTop / TABLE_ROW / BATCH) - 1, 0) * BATCH;
  const last = Math.min(first + 3 * BATCH + Math.ceil(tableBox.clientHeight / TABLE_ROW), listed.length);
  if (!always && rendered === `${first}-${last}`) return;
  rendered = `${first}-${last}`;
  const spacer = rows => {
    const row = element('tr');
    row.style.height = rows * TABLE_ROW + 'px';
    row.setAttribute('aria-hidden', 'true');
    return row;
  };
  const rows = listed.slice(first, last).map((node, i) => tableRow(node, first + i));
  byId('rows').replaceChildren(spacer(first), ...rows, spacer(listed.length - last));
}

function markRelatedRow() {
  for (const row of byId('rows').children) {
    row.classList.toggle('related', row.dataset.function === String(marks.related?.index));
  }
}

function revealRow(position) {
  const HEADING = 36;
  if (position < 0) return;
  const top = position * TABLE_ROW;
  tableBox.scrollTop = clamp(tableBox.scrollTop, top + TABLE_ROW + HEADING - tableBox.clientHeight, top);
  renderRows();
}

// Highlights a function's frames or, where one is in focus, moves the focus to it.
function pick(f) {
  if (state.focus) focusOn(f);
  else update({ pick: f.index });
}

function pickRow(position) {
  if (listed.length > 0) pick(functionTree().functionAt(listed[clamp(position, 0, listed.length - 1)]));
}

function showPicked() {
  byId('picked').hidden = !state.pick;
  for (const row of byId('rows').querySelectorAll('[data-row]')) {
    row.setAttribute('aria-selected', row.dataset.function === String(chosenFunction()));
  }
  if (chosenFunction()) revealRow(rowOf(chosenFunction()));
  if (!state.pick) return;
  byId('picked-name').textContent = functions[state.pick].name;
  const { size } = shown.layout;
  const frames = outermostMatches(shown.tree, shown.highlighted);
  const widest = frames.reduce((best, node) => (size[node] > size[best] ? node : best), frames[0]);
  byId('picked-zoom').disabled = frames.length === 0;
  byId('picked-zoom').onclick = () => update({ zoom: widest, pick: 0 });
}

function setUpTable() {
  const functionOf = event => functions[event.target.closest('tr')?.dataset.function] ?? null;
  const rows = byId('rows');
  rows.onpointerover = event => event.pointerType !== 'touch' && markRelated(functionOf(event));
  rows.onpointerleave = () => markRelated(null);
  rows.onclick = event => {
    const f = functionOf(event);
    if (f) pick(f.index === state.pick ? functions[0] : f);
  };
  rows.ondblclick = event => functionOf(event) && focusOn(functionOf(event));
  byId('picked-focus').onclick = () => focusOn(functions[state.pick]);
  for (const heading of tableBox.querySelectorAll('th')) {
    const { sort } = heading.dataset;
    heading.onclick = () => update({ sort: state.sort === sort ? '-' + sort : sort });
  }
  tableBox.onscroll = () => renderRows();
  new ResizeObserver(() => renderRows()).observe(tableBox);

  onChange(['profile', 'found', 'sort'], listFunctions);
  onChange(['tree', 'pick'], showPicked);
  onChange(['zoom'], () => {
    const f = shown.tree.functionAt(state.zoom);
    if (chosenFunction()) return;
    revealRow(state.zoom === 0 ? 0 : rowOf(f.index));
    markRelated(state.zoom === 0 ? null : f);
  });
}
