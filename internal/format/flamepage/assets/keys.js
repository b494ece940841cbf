// The keyboard.

const currentNode = () => (marks.cursor >= 0 ? marks.cursor : state.zoom);

// The nearest visible frame of the same row, to the right for 1 and to the left for -1.
function neighbourOf(node, direction) {
  const { tree } = shown;
  for (let other = node + direction; tree.contains(state.zoom, other); other += direction) {
    if (tree.depth[other] === tree.depth[node] && isWideEnough(other)) return other;
  }
  return node;
}

function backOut() {
  if (state.pick) update({ pick: 0 });
  else if (state.search) update({ search: '' });
  else zoomTo(0);
}

const GRAPH_KEYS = new Map(Object.entries({
  ArrowUp: () => moveCursor(Math.max(shown.tree.parent[currentNode()], 0)),
  ArrowDown: () => moveCursor(shown.tree.children(currentNode()).find(child => shown.layout.size[child] > 0) ?? currentNode()),
  ArrowLeft: () => moveCursor(neighbourOf(currentNode(), -1)),
  ArrowRight: () => moveCursor(neighbourOf(currentNode(), 1)),
  Enter: () => zoomTo(currentNode()),
}));

const TABLE_KEYS = new Map(Object.entries({
  ArrowUp: () => pickRow(rowOf(state.pick) - 1),
  ArrowDown: () => pickRow(rowOf(state.pick) + 1),
  Enter: () => zoomToMatch(1),
}));

const SEARCH_KEYS = new Map(Object.entries({
  Enter: event => zoomToMatch(event.shiftKey ? -1 : 1),
  ArrowDown: () => graphBox.focus(),
  Escape: () => {
    update({ search: '' });
    graphBox.focus();
  },
}));

const PAGE_KEYS = new Map(Object.entries({
  Escape: backOut,
  Backspace: () => zoomTo(Math.max(shown.tree.parent[state.zoom], 0)),
  '/': () => {
    byId('search').focus();
    byId('search').select();
  },
  '?': () => byId('help').showModal(),
  n: () => zoomToMatch(1),
  N: () => zoomToMatch(-1),
  c: () => navigator.clipboard?.writeText(shown.tree.functionAt(marks.hovered >= 0 ? marks.hovered : currentNode()).name).catch(() => {}),
  i: invert,
  e: () => graphs.length > 1 && update({ event: (state.event + 1) % graphs.length, zoom: 0, pick: 0 }),
  t: switchTable,
  d: switchTheme,
}));

function actionFor({ key, target }) {
  if (target === byId('search')) return SEARCH_KEYS.get(key);
  // These have uses of their own for the keys.
  if (target.closest('dialog, select') || (key === 'Enter' && target.closest('button'))) return null;
  return (target === tableBox ? TABLE_KEYS : GRAPH_KEYS).get(key) ?? PAGE_KEYS.get(key);
}

function setUpKeys() {
  document.onkeydown = event => {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing && actionFor(event);
    if (!action) return;
    event.preventDefault();
    // Enter must next act on the frame, not on the button that was last clicked.
    if (action === GRAPH_KEYS.get(event.key)) graphBox.focus();
    action(event);
  };
  graphBox.onkeyup = event => event.key === 'Tab' && moveCursor(currentNode());
}
