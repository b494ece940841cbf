// The annotated source of the function in focus, which the page has only under --source.

function sourceRow({ number, text, self, total, afterGap }, hottest) {
  const whole = sizeOf(shown.graph.total);
  const costCell = cost => {
    const cell = element('span', 'cost', cost ? withSign(Math.min(cost, 0), percent(Math.abs(cost), whole)) : '');
    cell.title = cost ? amount(shown.graph, cost) : '';
    return cell;
  };
  const row = element('div', afterGap ? 'line after-gap' : 'line',
    costCell(self), costCell(total), element('span', 'number', number || '?'), element('code', '', text ?? ''));
  row.style.setProperty('--heat', (Math.abs(total ?? 0) / hottest).toFixed(3));
  return row;
}

function showSource() {
  const pane = byId('source-pane');
  const listing = state.focus > 0 && shown.graph.listings.get(state.focus);
  pane.hidden = !listing;
  if (!listing) return pane.replaceChildren();
  const scope = shown.profile === shown.graph ? '' : 'over the whole recording';
  const heatOf = line => Math.abs(line.total ?? 0);
  const hottest = listing.files.flatMap(file => file.lines).reduce((most, line) => Math.max(most, heatOf(line)), 0);
  pane.replaceChildren(...listing.files.map(({ path, problem, lines }) => {
    const heading = element('div', 'line heading',
      element('span', 'cost', 'Self'), element('span', 'cost', 'Total'), element('span', 'number'),
      element('span', '', [path, problem, scope].filter(Boolean).join(' · ')));
    return element('div', '', heading, ...lines.map(line => sourceRow(line, hottest || 1)));
  }));
  const hottestRow = pane.querySelector('[style*="--heat: 1"]');
  pane.scrollTop = (hottestRow?.offsetTop ?? 0) - pane.clientHeight / 2;
}

function setUpSource() {
  onChange(['profile', 'focus'], showSource);
}
