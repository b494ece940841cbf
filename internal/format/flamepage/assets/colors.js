// The fills of frames, chosen as palette.go chooses them.

const colors = {};

function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  for (const name of ['text', 'small', 'unmatched', 'match-fill', 'match-soft', 'running', 'line']) {
    colors[name] = style.getPropertyValue('--' + name);
  }
  colors.palette = isDark() ? data.page.dark : data.page.light;
}

function fillOfFunction(f, inlined = false) {
  const fills = inlined ? colors.palette.inlined : colors.palette.kinds[f.kind];
  return fills[f.shade % fills.length];
}

const fillOfWaiting = f => colors.palette.waiting[f.shade % colors.palette.waiting.length];

function fillOfChange(cost) {
  if (shown.graph.mode === 'compared' && netOf(cost) !== 0) {
    if (cost.value === 0) return colors.palette.vanished;
    if (cost.base === 0) return colors.palette.new;
  }
  const { changeSteps } = data.page;
  const steps = changeSteps.filter(step => Math.abs(netOf(cost)) > step * Math.max(cost.value, cost.base)).length;
  return colors.palette.change[changeSteps.length + Math.sign(netOf(cost)) * steps];
}

// The colour of a label on a fill such as #fdb574.
function inkOn(fill) {
  const [red, green, blue] = [1, 3, 5].map(at => parseInt(fill.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? '#1f1812' : '#f4f5f8';
}

function fillOfNode(node) {
  const { graph, tree } = shown;
  return graph.mode === 'plain'
    ? fillOfFunction(tree.functionAt(node), tree.isInlined(node))
    : fillOfChange(tree.cost(node, 'total'));
}

// The items of the legend: only what the tree has.
function legendItems() {
  const { graph, tree } = shown;
  const item = (...children) => element('li', '', ...children);
  const ramp = swatch(`linear-gradient(to right, ${colors.palette.change})`, 'ramp');
  if (graph.mode === 'signed') return [item('negative', ramp, 'positive')];
  if (graph.mode === 'compared') {
    const { vanished, new: added } = colors.palette;
    return [item(swatch(vanished), 'vanished'), item('shrank', ramp, 'grew'), item(swatch(added), 'new')];
  }
  const kinds = new Set();
  let inlined = false;
  for (let node = 1; node < tree.count; node++) {
    if (tree.isInlined(node)) inlined = true;
    else kinds.add(tree.functionAt(node).kind);
  }
  const items = [...kinds].sort().map(kind => item(swatch(colors.palette.kinds[kind][0]), KIND_NAMES[kind]));
  if (inlined) items.push(item(swatch(colors.palette.inlined[0]), 'inlined'));
  if (graph.hasWaits) items.push(item(swatch(colors.palette.waiting[0]), 'waiting'));
  return items;
}
