// Describing a frame: the tooltip, the status line and the breadcrumbs.

const tooltip = byId('tooltip');

const figureRow = (label, cost) =>
  element('div', 'figure', element('span', 'muted', label), ...figureCells(shown.graph, cost));

// The function in focus has the self cost that the table gives it, which includes that of its recursive calls.
function selfOf(node) {
  const table = shown.profile.tree('functions');
  const row = state.focus && node === 0 ? table.codes.indexOf(2 * state.focus) : -1;
  return row >= 0 ? table.cost(row, 'self') : shown.tree.cost(node, 'self');
}

// In the callers view a frame's total is the self cost of the function at the top, when called this way.
// Above a function in focus, it is that function's total cost when called this way.
function figureRows(node) {
  const { tree } = shown;
  const total = tree.cost(node, 'total');
  const rows = [];
  if (state.view === 'callers') rows.push(figureRow(['Total', 'Self'][tree.depth[node]] ?? 'Through here', total));
  else if (tree.isCaller(node)) rows.push(figureRow('Through here', total));
  else rows.push(figureRow('Total', total), figureRow('Self', selfOf(node)));
  if (total.waiting > 0) rows.push(figureRow('Waiting', { value: total.waiting, base: 0 }));
  return rows;
}

function describeFrame(node) {
  const { tree } = shown;
  const f = tree.functionAt(node);
  const origin = [KIND_NAMES[f.kind], tree.isInlined(node) && 'inlined', f.object].filter(Boolean).join(' · ');
  const rows = figureRows(node);
  const folded = tree.threshold > 0 && tree.costBeyond(node, tree.children(node));
  if (folded && sizeOf(folded) > 0) rows.push(figureRow('Folded in', folded));
  return [
    element('div', 'name', f.name.slice(0, 2 * LONGEST_LABEL)),
    f.index > 0 ? element('div', 'origin muted', swatch(fillOfNode(node)), origin) : '',
    element('div', 'figures', ...rows),
  ];
}

function describeSmallCalls(node) {
  const { tree } = shown;
  const children = tree.children(node);
  const remedy = node === state.zoom || state.focus ? 'find them by search, or in the table' : 'click to zoom in';
  const side = tree.isCaller(node) ? 'below' : 'above';
  const hint = children.every(isWideEnough) ? `Folded into the frame ${side}` : `Too thin to draw; ${remedy}`;
  return [
    element('div', 'name', 'Small frames'),
    element('div', 'origin muted', hint),
    element('div', 'figures', figureRow('Total', tree.costBeyond(node, children.filter(isWideEnough)))),
  ];
}

function showTooltip(target, x, y) {
  tooltip.hidden = !target;
  if (!target) return;
  tooltip.replaceChildren(...(target.small ? describeSmallCalls : describeFrame)(target.node));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = clamp(x + 14, 8, innerWidth - width - 8);
  const top = y + 20 + height > innerHeight ? Math.max(y - height - 12, 8) : y + 20;
  tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

// Touch screens and screen readers have no tooltip, so the status line has the same figures.
function showStatus(node) {
  const { name } = shown.tree.functionAt(node);
  byId('status').replaceChildren(element('span', 'name', name), ...figureRows(node));
}

function showCrumbs() {
  const MOST = 200;
  const { tree } = shown;
  const crumb = node => {
    const f = tree.functionAt(node);
    const button = element('button', '', shortName(f));
    button.title = f.name;
    button.onclick = () => zoomTo(node);
    if (node === state.zoom) button.setAttribute('aria-current', 'location');
    return button;
  };
  const path = tree.pathTo(state.zoom).slice(1);
  const crumbs = byId('crumbs');
  const arrowTo = node => element('span', '', state.view === 'callers' && tree.depth[node] > 1 ? '‹' : '›');
  const hint = state.focus ? 'Callers above, callees below' : 'Choose a frame to zoom in';
  crumbs.replaceChildren(
    element('div', 'start', crumb(0)),
    path.length > MOST ? element('span', '', '…') : '',
    ...path.slice(-MOST).flatMap(node => [arrowTo(node), crumb(node)]),
    path.length === 0 && tree.count > 1 ? element('span', 'hint', hint) : '');
  crumbs.scrollLeft = crumbs.scrollWidth;
}
