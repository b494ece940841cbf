// The heading, the toolbar and the footer.

function showFacts() {
  const facts = [...data.page.facts ?? [], ...shown.graph.facts];
  const item = ([label, value]) => element('div', '', element('dt', '', label), element('dd', '', value));
  byId('facts').replaceChildren(...facts.map(item));
}

// Says what the graph leaves out, and whether its figures can be trusted.
function accuracyNote() {
  const { graph, profile, tree } = shown;
  const isMadeHere = state.focus > 0 || profile !== graph;
  const sentences = [];
  if (tree.threshold > 0) {
    const share = Number((100 * tree.threshold / sizeOf(profile.total)).toPrecision(2));
    const percentage = share.toFixed(9).replace(/\.?0+$/, '');
    sentences.push(`Frames below ${amount(graph, tree.threshold)} (${percentage}%) are folded into their parent.`);
  }
  if (isMadeHere && profile.isEstimated) sentences.push('Figures are approximate: the page keeps some of the samples.');
  else if (isMadeHere && profile.lacksFrames) sentences.push('Calls that were too small to keep are left out.');
  else if (tree.threshold > 0) sentences.push('Totals are exact.');
  return sentences.join(' ');
}

function showFooter() {
  byId('legend').replaceChildren(...legendItems());
  byId('folded').textContent = accuracyNote();
}

function showTheme() {
  applyTheme();
  showFooter();
  renderRows(true);
  paintStrip();
  requestPaint();
}

function showTablePane() {
  byId('table-pane').hidden = !isTableShown();
  byId('show-table').setAttribute('aria-pressed', isTableShown());
}

// Ties a group of buttons to a key of the state. `changesFor` gives what else changes with it.
function setUpChoice(key, changesFor = () => ({})) {
  for (const button of byId(key).children) {
    const { value } = button;
    button.onclick = () => state[key] !== value && update({ [key]: value, ...changesFor(value) });
    onChange([key], () => button.setAttribute('aria-pressed', value === state[key]));
  }
}

function setUpControls() {
  byId('title').textContent = byId('title').title = data.page.title;
  byId('warnings').append(...(data.page.warnings ?? []).map(warning => element('li', '', warning)));

  const events = byId('event');
  const isAmbiguous = graph => graphs.some(other => other !== graph && other.event === graph.event);
  const labelOf = graph => (isAmbiguous(graph) ? `${graph.event} (${graph.unit})` : graph.event);
  events.append(...graphs.map(graph => new Option(labelOf(graph))));
  events.hidden = graphs.length < 2;
  events.onchange = () => showEvent(events.selectedIndex);
  byId('theme').onclick = switchTheme;
  byId('show-table').onclick = switchTable;
  byId('show-help').onclick = () => byId('help').showModal();
  byId('help').onclick = event => event.target === byId('help') && byId('help').close();
  prefersDark.onchange = showTheme;
  isNarrow.onchange = showTablePane;
  setUpChoice('view', view => (view === 'focus' ? { focus: currentFunction().index, pick: 0, zoom: 0 } : { zoom: 0 }));
  setUpChoice('width');

  onChange(['theme'], showTheme);
  onChange(['table'], showTablePane);
  onChange(['event'], () => {
    events.selectedIndex = state.event;
    byId('width').hidden = shown.graph.mode !== 'compared';
    showFacts();
  });
  onChange(['tree'], showFooter);
}
