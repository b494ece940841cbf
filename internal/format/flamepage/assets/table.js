// The table of functions. Only the rows in view are in the document.

const TABLE_ROW = 42;
const tableBox = byId('table-scroll');

let listed = []; // nodes of the tree of functions, in the table's order
let barOf = () => 0; // the length of a row's bar, from 0 to 1
let rendered = ''; // which of them are in the document

const functionTree = () => shown.graph.tree('functions');
const rowOf = index => listed.findIndex(node => functionTree().functionAt(node).index === index);

function listFunctions() {
  const tree = functionTree();
  const column = state.sort.replace('-', '');
  const direction = column === state.sort ? 1 : -1;
  const net = node => tree.value[column][node] - tree.base[column][node];
  const byName = new Intl.Collator('en').compare;
  const order = column === 'name' ? (a, b) => byName(tree.functionAt(a).name, tree.functionAt(b).name) : (a, b) => net(b) - net(a);
  listed = tree.children(0).filter(node => shown.searched?.[tree.functionAt(node).index] ?? true);
  listed.sort((a, b) => direction * order(a, b));
  const barCost = node => Math.abs(netOf(tree.cost(node, column === 'total' ? 'total' : 'self')));
  const largest = listed.reduce((most, node) => Math.max(most, barCost(node)), 0);
  barOf = node => barCost(node) / (largest || 1);

  for (const heading of tableBox.querySelectorAll('th')) {
    if (heading.dataset.sort !== column) heading.removeAttribute('aria-sort');
    else heading.setAttribute('aria-sort', (column === 'name') === (direction > 0) ? 'ascending' : 'descending');
  }
  const all = counted(tree.count - 1, 'function');
  byId('table-note').textContent = (shown.searched ? `${plainNumber.format(listed.length)} of ${all}` : all) +
    (tree.threshold > 0 ? ` of at least ${amount(shown.graph, tree.threshold)}` : '') + ', over the whole profile';
  tableBox.classList.toggle('changes', shown.graph.mode !== 'plain');
  tableBox.scrollTop = 0;
  renderRows(true);
}

function tableRow(node, position) {
  const { graph } = shown;
  const tree = functionTree();
  const f = tree.functionAt(node);
  const fill = graph.mode === 'plain' ? fillOfFunction(f) : fillOfChange(tree.cost(node, 'total'));
  const [, bare, last] = formsOf(f);
  const name = element('td', '',
    element('div', 'function', element('span', '', bare.slice(0, -last.length)), element('span', '', last)),
    element('div', 'muted', swatch(fill), f.object || KIND_NAMES[f.kind]));
  name.title = f.name;
  name.style.setProperty('--share', barOf(node).toFixed(4));
  const cells = ['self', 'total'].map(column => {
    const cost = tree.cost(node, column);
    const cell = element('td', '', ...figureLines(graph, cost));
    if (graph.mode === 'compared') cell.title = figureCells(graph, cost)[0].textContent;
    return cell;
  });
  const row = element('tr', '', name, ...cells);
  Object.assign(row.dataset, { row: position, function: f.index });
  row.setAttribute('aria-selected', f.index === state.pick);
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

function pickRow(position) {
  if (listed.length === 0) return;
  update({ pick: functionTree().functionAt(listed[clamp(position, 0, listed.length - 1)]).index });
}

// Offers the picked function's widest frame, and its place at the top of the callers view.
function showPicked() {
  byId('picked').hidden = !state.pick;
  for (const row of byId('rows').children) {
    if (row.dataset.row) row.setAttribute('aria-selected', row.dataset.function === String(state.pick));
  }
  if (!state.pick) return;
  byId('picked-name').textContent = functions[state.pick].name;
  for (const view of ['callees', 'callers']) {
    const tree = shown.graph.tree(view);
    const size = node => sizeOf(tree.cost(node, 'total'));
    const frames = outermostMatches(tree, shown.highlighted).filter(node => view === 'callees' || tree.depth[node] === 1);
    const button = byId('picked-' + view);
    button.disabled = frames.length === 0;
    button.onclick = () => update({ view, zoom: frames.reduce((a, b) => (size(b) > size(a) ? b : a)), pick: 0 });
  }
  revealRow(rowOf(state.pick));
}

function setUpTable() {
  const functionOf = event => functions[event.target.closest('tr')?.dataset.function] ?? null;
  const rows = byId('rows');
  rows.onpointerover = event => event.pointerType !== 'touch' && markRelated(functionOf(event));
  rows.onpointerleave = () => markRelated(null);
  rows.onclick = event => {
    const f = functionOf(event);
    if (f) update({ pick: f.index === state.pick ? 0 : f.index });
  };
  for (const heading of tableBox.querySelectorAll('th')) {
    const { sort } = heading.dataset;
    heading.onclick = () => update({ sort: state.sort === sort ? '-' + sort : sort });
  }
  tableBox.onscroll = () => renderRows();
  new ResizeObserver(() => renderRows()).observe(tableBox);

  onChange(['event', 'search', 'sort'], listFunctions);
  onChange(['event', 'pick'], showPicked);
  onChange(['zoom'], () => {
    const f = shown.tree.functionAt(state.zoom);
    if (state.pick) return;
    revealRow(state.zoom === 0 ? 0 : rowOf(f.index));
    markRelated(state.zoom === 0 ? null : f);
  });
}
