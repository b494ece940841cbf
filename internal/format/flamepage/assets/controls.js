// The heading, the toolbar and the footer.

function showFacts() {
  const facts = [...data.page.facts ?? [], ...shown.graph.facts];
  byId('facts').replaceChildren(...facts.map(([label, value]) => element('div', '', element('dt', '', label), element('dd', '', value))));
}

function showMatched() {
  const { graph, searched } = shown;
  const output = byId('matched');
  if (byId('search').value !== state.search) byId('search').value = state.search;
  if (!searched) return output.replaceChildren();
  const cost = matchedCost(graph, searched);
  output.title = cost.exact ? 'The stacks that hold a match' : 'The stacks that are known to hold a match; folded frames may hide more';
  if (sizeOf(cost) === 0) return output.replaceChildren(graph.tree('functions').threshold > 0 ? 'No match among the frames kept' : 'No match');
  const [headline, more] = graph.mode === 'compared'
    ? [changeOf(graph, cost), figureCells(graph, cost)[0].textContent]
    : [percent(sizeOf(cost), sizeOf(graph.total)), amount(graph, netOf(cost))];
  const doubt = cost.exact ? '' : graph.mode === 'compared' ? 'about ' : 'at least ';
  output.replaceChildren(doubt, element('b', '', headline), ' matched', element('span', 'more', ` · ${more} · ${counted(cost.functions, 'function')}`));
}

function showFooter() {
  const { graph, tree } = shown;
  byId('legend').replaceChildren(...legendItems());
  const share = Number((100 * tree.threshold / sizeOf(graph.total)).toPrecision(2));
  byId('folded').textContent = tree.threshold > 0
    ? `Frames below ${amount(graph, tree.threshold)} (${share.toFixed(9).replace(/\.?0+$/, '')}%) are folded into their parent. Totals are exact.`
    : '';
}

function showTheme() {
  applyTheme();
  showFooter();
  renderRows(true);
  requestPaint();
}

function showTablePane() {
  byId('table-pane').hidden = !isTableShown();
  byId('show-table').setAttribute('aria-pressed', isTableShown());
}

// Ties a group of buttons to a key of the state.
function setUpChoice(key, alsoChange) {
  for (const button of byId(key).children) {
    button.onclick = () => state[key] !== button.value && update({ [key]: button.value, ...alsoChange });
    onChange([key], () => button.setAttribute('aria-pressed', button.value === state[key]));
  }
}

function setUpControls() {
  byId('title').textContent = byId('title').title = data.page.title;
  byId('warnings').append(...(data.page.warnings ?? []).map(warning => element('li', '', warning)));

  const events = byId('event');
  const isAmbiguous = graph => graphs.some(other => other !== graph && other.event === graph.event);
  events.append(...graphs.map(graph => new Option(isAmbiguous(graph) ? `${graph.event} (${graph.unit})` : graph.event)));
  events.hidden = graphs.length < 2;
  events.onchange = () => update({ event: events.selectedIndex, zoom: 0, pick: 0 });
  byId('search').oninput = event => update({ search: event.target.value, pick: 0 });
  byId('theme').onclick = switchTheme;
  byId('show-table').onclick = switchTable;
  byId('show-help').onclick = () => byId('help').showModal();
  byId('help').onclick = event => event.target === byId('help') && byId('help').close();
  prefersDark.onchange = showTheme;
  isNarrow.onchange = showTablePane;
  setUpChoice('view', { zoom: 0 });
  setUpChoice('width');

  onChange(['theme'], showTheme);
  onChange(['table'], showTablePane);
  onChange(['event'], () => {
    events.selectedIndex = state.event;
    byId('width').hidden = shown.graph.mode !== 'compared';
    showFacts();
  });
  onChange(['event', 'view'], showFooter);
  onChange(['event', 'search'], showMatched);
}
