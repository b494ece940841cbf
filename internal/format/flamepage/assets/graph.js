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
  const deepestBelow = root => {
    let deepest = 0;
    for (let node = root; node < tree.end[root]; node++) {
      const isVisible = layout.size[node] * lens.width >= THINNEST * layout.size[root];
      if (isVisible) deepest = Math.max(deepest, tree.depth[node]);
    }
    return deepest;
  };
  lens.rootRow = state.focus ? deepestBelow(tree.callersRoot) + 1 : 0;
  canvas.style.height = lens.height + 'px';
  extent.style.height = (lens.rootRow + deepestBelow(state.zoom) + 2) * ROW + 'px';
  requestPaint();
}

// Scrolls, if need be, until a node is in view with so many rows below it.
function reveal(node, rowsBelow) {
  const top = graphRowOf(node) * ROW;
  const least = Math.min(top + (rowsBelow + 1) * ROW - lens.height, top - ROW);
  graphBox.scrollTop = clamp(graphBox.scrollTop, least, top - ROW);
}

// Zooms to a frame or, where a function is in focus, moves the focus to the frame's function.
function zoomTo(node) {
  const hadCursor = marks.cursor >= 0;
  if (state.focus) focusOn(shown.tree.functionAt(node));
  else update({ zoom: node });
  if (hadCursor) moveCursor(state.zoom);
}

function moveCursor(node) {
  if (!state.focus && !shown.tree.contains(state.zoom, node)) update({ zoom: node });
  marks.cursor = node;
  showStatus(node);
  reveal(node, 1);
  requestPaint();
}

// Zooms to the next or previous highlighted frame, the widest coming first.
function zoomToMatch(direction) {
  if (!shown.highlighted) return;
  const { size } = shown.layout;
  const found = outermostMatches(shown.tree, shown.highlighted).filter(node => size[node] > 0);
  found.sort((a, b) => size[b] - size[a]);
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

function showEmptiness() {
  const note = byId('empty');
  note.hidden = shown.layout.size[0] > 0;
  if (shown.profile !== shown.graph) note.textContent = 'There is nothing to draw in this selection.';
  else if (state.focus) note.textContent = 'The page holds no stack with this function.';
  else note.textContent = 'There is nothing to draw: the profile has no samples, or they weigh nothing.';
}

function setUpGraph() {
  canvas.onpointermove = event => {
    if (event.pointerType !== 'touch') pointAt(targetOf(event), event.clientX, event.clientY);
  };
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

  onChange(['layout', 'zoom'], before => {
    const isSameTree = shown.layout === before.layout;
    zooming = isSameTree ? { start: lens.start, size: lens.size, since: performance.now() } : null;
    if (!isSameTree || !shown.tree.contains(state.zoom, marks.cursor)) marks.cursor = -1;
    showEmptiness();
    pointAt(null);
    showCrumbs();
    showStatus(state.zoom);
    measureGraph();
    reveal(state.zoom, Math.floor(lens.height / ROW / 2));
    if (state.focus) graphBox.scrollTop = (lens.rootRow + 0.5) * ROW - lens.height / 2;
  });
  onChange(['tree', 'highlighted'], () => {
    marks.holdsMatch = shown.highlighted && subtreesWithMatches(shown.tree, shown.highlighted);
    requestPaint();
  });
}
