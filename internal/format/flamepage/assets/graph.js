// Zooming, scrolling and pointing in the graph.

const graphBox = byId('graph');
const ZOOM_MILLISECONDS = matchMedia('(prefers-reduced-motion: reduce)').matches ? 0 : 180;

let zooming = null; // where a zoom came from, and when
let paintRequested = false;

function requestPaint() {
  if (paintRequested) return;
  paintRequested = true;
  graphBox.setAttribute('aria-busy', 'true');
  requestAnimationFrame(() => {
    paintRequested = false;
    moveLens();
    paint();
    if (zooming) requestPaint();
    else graphBox.setAttribute('aria-busy', 'false');
  });
}

function moveLens() {
  const [start, size] = [shown.layout.start[state.zoom], shown.layout.size[state.zoom]];
  const progress = zooming ? (performance.now() - zooming.since) / ZOOM_MILLISECONDS : 1;
  if (progress < 1) {
    const left = (1 - progress) ** 3;
    Object.assign(lens, { start: start + (zooming.start - start) * left, size: size + (zooming.size - size) * left });
  } else {
    Object.assign(lens, { start, size });
    zooming = null;
  }
  lens.top = graphBox.scrollTop;
}

// Makes the graph scroll as far as its deepest visible frame.
function measureGraph() {
  const { tree, layout } = shown;
  const extent = byId('graph-extent');
  Object.assign(lens, { width: extent.clientWidth, height: graphBox.clientHeight });
  let deepest = 0;
  for (let node = state.zoom; node < tree.end[state.zoom]; node++) {
    if (layout.size[node] * lens.width >= THINNEST * layout.size[state.zoom]) deepest = Math.max(deepest, tree.depth[node]);
  }
  canvas.style.height = lens.height + 'px';
  extent.style.height = (deepest + 2) * ROW + 'px';
  requestPaint();
}

// Scrolls, if need be, until a node is in view with so many rows below it.
function reveal(node, rowsBelow) {
  const top = shown.tree.depth[node] * ROW;
  const least = Math.min(top + (rowsBelow + 1) * ROW - lens.height, top - ROW);
  graphBox.scrollTop = clamp(graphBox.scrollTop, least, top - ROW);
}

function zoomTo(node) {
  update({ zoom: node });
  if (marks.cursor >= 0) moveCursor(node);
}

function moveCursor(node) {
  if (!shown.tree.contains(state.zoom, node)) update({ zoom: node });
  marks.cursor = node;
  showStatus(node);
  reveal(node, 1);
  requestPaint();
}

// Zooms to the next or previous highlighted frame, the widest coming first.
function zoomToMatch(direction) {
  if (!shown.highlighted) return;
  const { size } = shown.layout;
  const found = outermostMatches(shown.tree, shown.highlighted).filter(node => size[node] > 0).sort((a, b) => size[b] - size[a]);
  const at = found.indexOf(state.zoom);
  if (found.length > 0) zoomTo(found.at((at < 0 ? Math.min(direction, 0) : at + direction) % found.length));
}

function markRelated(f) {
  marks.related = f;
  markRelatedRow();
  requestPaint();
}

function pointAt(target, x, y) {
  const node = target && !target.small ? target.node : -1;
  canvas.style.cursor = target ? 'pointer' : '';
  showTooltip(target, x, y);
  if (node === marks.hovered) return;
  marks.hovered = node;
  markRelated(node > 0 ? shown.tree.functionAt(node) : null);
}

function targetOf(event) {
  const box = canvas.getBoundingClientRect();
  return targetAt(event.clientX - box.left, event.clientY - box.top);
}

function setUpGraph() {
  canvas.onpointermove = event => event.pointerType !== 'touch' && pointAt(targetOf(event), event.clientX, event.clientY);
  canvas.onpointerleave = () => pointAt(null);
  canvas.onclick = event => {
    const target = targetOf(event);
    marks.cursor = -1;
    if (target) zoomTo(target.node);
  };
  graphBox.onscroll = () => {
    pointAt(null);
    requestPaint();
  };
  new ResizeObserver(measureGraph).observe(graphBox);

  onChange(['event', 'view', 'width', 'zoom'], before => {
    const isSameTree = ['event', 'view', 'width'].every(key => state[key] === before[key]);
    zooming = isSameTree ? { start: lens.start, size: lens.size, since: performance.now() } : null;
    if (!isSameTree || !shown.tree.contains(state.zoom, marks.cursor)) marks.cursor = -1;
    byId('empty').hidden = shown.layout.size[0] > 0;
    pointAt(null);
    showCrumbs();
    showStatus(state.zoom);
    measureGraph();
    reveal(state.zoom, Math.floor(lens.height / ROW / 2));
  });
  onChange(['event', 'view', 'search', 'pick'], () => {
    marks.holdsMatch = shown.highlighted && subtreesWithMatches(shown.tree, shown.highlighted);
    requestPaint();
  });
}
