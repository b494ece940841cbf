// Painting the graph. The canvas is only as tall as the window on it, however deep the stacks are.

const ROW = matchMedia('(pointer: coarse)').matches ? 26 : 20;
const THINNEST = 1; // in pixels; the frames below it share one pale bar
const canvas = byId('canvas');
const context = canvas.getContext('2d');

// The part of the tree on the canvas: the span of costs from `start`, and the pixels from `top`.
// `rootRow` is the row of the root, which has callers above it when a function is in focus.
const lens = { start: 0, size: 1, top: 0, width: 0, height: 0, rootRow: 0 };
// The nodes under the pointer and the keyboard, the function under the pointer in
// the table, and by node whether its subtree holds a highlighted function.
const marks = { hovered: -1, cursor: -1, related: null, holdsMatch: null };

const toPixels = position => (position - lens.start) * lens.width / lens.size;
const isWideEnough = node => shown.layout.size[node] * lens.width >= THINNEST * lens.size;
const directionOf = node => (shown.tree.isCaller(node) ? -1 : 1);
const graphRowOf = node => lens.rootRow + directionOf(node) * shown.tree.depth[node];

function paint() {
  freshContext(canvas, lens.width, lens.height);
  context.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = 'middle';

  const { tree, layout } = shown;
  if (!(layout.size[0] > 0)) return;
  const [firstRow, lastRow] = [Math.floor(lens.top / ROW), Math.floor((lens.top + lens.height) / ROW)];
  for (let node = 0; node < tree.count;) {
    const [left, right] = [toPixels(layout.start[node]), toPixels(layout.start[node] + layout.size[node])];
    const row = graphRowOf(node);
    const isPastEdge = tree.isCaller(node) ? row < firstRow : row > lastRow;
    if (isPastEdge || right <= 0.01 || left >= lens.width - 0.01 || !isWideEnough(node)) {
      node = tree.end[node];
      continue;
    }
    if (row >= firstRow - 1 && row <= lastRow + 1) {
      if (node !== tree.callersRoot) paintFrame(node, left, right);
      paintSmallCalls(node);
    }
    node++;
  }
}

// Starts the path of a box whose edges lie on device pixels, and returns where it is.
function traceBox(left, right, row) {
  const snap = position => Math.round(position * devicePixelRatio) / devicePixelRatio;
  const [x, end] = [snap(Math.max(left, 0)), snap(Math.min(right, lens.width))];
  const gap = end - x >= 3 ? 1 : end - x >= 1.5 ? 1 / devicePixelRatio : 0;
  const box = { x, y: snap(row * ROW - lens.top), width: end - x - gap };
  context.beginPath();
  if (box.width > 6) context.roundRect(box.x, box.y, box.width, ROW - 1, 2.5);
  else context.rect(box.x, box.y, box.width, ROW - 1);
  return box;
}

function paintFrame(node, left, right) {
  const { tree, graph, highlighted } = shown;
  const f = tree.functionAt(node);
  const isMatch = highlighted?.[f.index];
  const isAboveZoom = tree.depth[node] < tree.depth[state.zoom];
  const fill = !highlighted ? fillOfNode(node) : isMatch ? colors['match-fill'] : colors.unmatched;
  const box = traceBox(left, right, graphRowOf(node));
  context.globalAlpha = isAboveZoom ? 0.4 : 1;
  context.fillStyle = fill;
  context.fill();
  if (graph.hasWaits && !highlighted) paintWaiting(node, box);

  const isMarked = node === marks.hovered || node === marks.cursor || (node === 0 && state.focus > 0);
  if (isMarked || f === marks.related) {
    context.save();
    context.clip();
    Object.assign(context, { globalAlpha: isMarked ? 1 : 0.7, strokeStyle: colors.text, lineWidth: isMarked ? 3 : 2 });
    context.stroke();
    context.restore();
  }

  const label = box.width >= 30 && fitLabel(context, f, box.width - 8);
  if (!label) return;
  context.globalAlpha = isAboveZoom || (highlighted && !isMatch) ? 0.65 : 1;
  context.fillStyle = isAboveZoom ? colors.text : inkOn(fill);
  context.fillText(label, box.x + 5, box.y + ROW / 2);
  if (graph.mode === 'compared' && tree.value.total[node] === 0) {
    context.fillRect(box.x + 5, box.y + ROW / 2 - 1, context.measureText(label).width, 1);
  }
}

// Colours as much of the box that was last traced, from its right end, as the frame spent waiting.
function paintWaiting(node, box) {
  const { tree, layout } = shown;
  const width = box.width * tree.waiting.total[node] / layout.size[node];
  if (width === 0 || tree.functionAt(node).kind === THREAD) return;
  context.save();
  context.clip();
  context.fillStyle = fillOfWaiting(tree.functionAt(node));
  context.fillRect(box.x + box.width - width, box.y, width, ROW);
  context.restore();
}

// Where the calls of node that are too thin to draw, or were folded away, begin, and whether they hold a match.
function smallCallsOf(node) {
  const { tree, layout } = shown;
  let [start, holdsMatch] = [layout.start[node], false];
  for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
    if (isWideEnough(child)) [start, holdsMatch] = [layout.start[child] + layout.size[child], false];
    else holdsMatch ||= layout.size[child] > 0 && marks.holdsMatch?.[child];
  }
  return { start, end: layout.start[node] + layout.calls[node], holdsMatch };
}

// Without this bar, many small calls would pass for self cost.
function paintSmallCalls(node) {
  const { start, end, holdsMatch } = smallCallsOf(node);
  const [left, right] = [Math.max(toPixels(start), 0), Math.min(toPixels(end), lens.width)];
  if (right - left < (holdsMatch ? 0.01 : 1)) return;
  traceBox(left, Math.max(right, left + 1), graphRowOf(node) + directionOf(node));
  context.globalAlpha = 1;
  context.fillStyle = holdsMatch ? colors['match-soft'] : colors.small;
  context.fill();
}

// Returns what is at a point of the canvas: a node, the small calls of a node, or null.
function targetAt(x, y) {
  const { tree, layout } = shown;
  const position = lens.start + x / lens.width * lens.size;
  const rowsDown = Math.floor((y + lens.top) / ROW) - lens.rootRow;
  const depth = Math.abs(rowsDown);
  const isUnder = node => position >= layout.start[node] && position < layout.start[node] + layout.size[node];
  let node = rowsDown < 0 ? tree.callersRoot : 0;
  if (!isUnder(node)) return null;
  while (tree.depth[node] < depth) {
    const child = tree.children(node).find(isUnder);
    if (child === undefined || !isWideEnough(child)) {
      const isOnBar = tree.depth[node] === depth - 1 && position < layout.start[node] + layout.calls[node];
      return isOnBar ? { node, small: true } : null;
    }
    node = child;
  }
  return { node, small: false };
}
