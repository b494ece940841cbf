// Describing a frame: the tooltip, the status line and the breadcrumbs.

const tooltip = byId('tooltip');

const figureRow = (label, cost) =>
  element('div', 'figure', element('span', 'muted', label), ...figureCells(shown.graph, cost));

// In the callers view a frame's total is the self cost of the function at the top, when called this way.
function figureRows(node) {
  const { tree } = shown;
  const total = tree.cost(node, 'total');
  if (state.view === 'callees') return [figureRow('Total', total), figureRow('Self', tree.cost(node, 'self'))];
  return [figureRow(['Total', 'Self'][tree.depth[node]] ?? 'Through here', total)];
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
    node > 0 ? element('div', 'origin muted', swatch(fillOfNode(node)), origin) : '',
    element('div', 'figures', ...rows),
  ];
}

function describeSmallCalls(node) {
  const { tree } = shown;
  const children = tree.children(node);
  const remedy = node === state.zoom ? 'find them by search, or in the table' : 'click to zoom in';
  const hint = children.every(isWideEnough) ? 'Folded into the frame above' : `Too thin to draw; ${remedy}`;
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
  byId('status').replaceChildren(element('span', 'name', shown.tree.functionAt(node).name), ...figureRows(node));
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
  crumbs.replaceChildren(
    element('div', 'start', crumb(0)),
    path.length > MOST ? element('span', '', '…') : '',
    ...path.slice(-MOST).flatMap(node => [element('span', '', state.view === 'callers' && tree.depth[node] > 1 ? '‹' : '›'), crumb(node)]),
    path.length === 0 && tree.count > 1 ? element('span', 'hint', '\u00a0Choose a frame to zoom in') : '');
  crumbs.scrollLeft = crumbs.scrollWidth;
}
