// The fills of frames, chosen as palette.go chooses them.

const colors = {};

function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  for (const name of ['text', 'small', 'unmatched', 'match-fill', 'match-soft']) {
    colors[name] = style.getPropertyValue('--' + name);
  }
  colors.palette = isDark() ? data.page.dark : data.page.light;
}

function fillOfFunction(f, inlined = false) {
  const fills = inlined ? colors.palette.inlined : colors.palette.kinds[f.kind];
  return fills[f.shade % fills.length];
}

function fillOfChange(cost) {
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
  if (graph.mode !== 'plain') {
    const [low, high] = graph.mode === 'compared' ? ['vanished', 'new'] : ['negative', 'positive'];
    return [item(low, swatch(`linear-gradient(to right, ${colors.palette.change})`, 'ramp'), high)];
  }
  const kinds = new Set();
  let inlined = false;
  for (let node = 1; node < tree.count; node++) {
    if (tree.isInlined(node)) inlined = true;
    else kinds.add(tree.functionAt(node).kind);
  }
  const items = [...kinds].sort().map(kind => item(swatch(colors.palette.kinds[kind][0]), KIND_NAMES[kind]));
  return inlined ? [...items, item(swatch(colors.palette.inlined[0]), 'inlined')] : items;
}
