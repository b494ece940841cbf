// The keyboard.

const currentNode = () => (marks.cursor >= 0 ? marks.cursor : state.zoom);

// The nearest visible frame of the same row, to the right for 1 and to the left for -1.
function neighbourOf(node, direction) {
  const { tree } = shown;
  const root = tree.isCaller(node) ? tree.callersRoot : state.zoom;
  for (let other = node + direction; tree.contains(root, other); other += direction) {
    if (tree.depth[other] === tree.depth[node] && isWideEnough(other)) return other;
  }
  return node;
}

// The frame in the next row, below for 1 and above for -1.
function frameBeside(node, direction) {
  const { tree, layout } = shown;
  const from = node === 0 && direction < 0 && state.focus ? tree.callersRoot : node;
  if (direction === directionOf(from)) return tree.children(from).find(child => layout.size[child] > 0) ?? node;
  return tree.depth[from] > 1 ? tree.parent[from] : 0;
}

function backOut() {
  if (state.pick) update({ pick: 0 });
  else if (state.search) update({ search: '' });
  else if (state.focus) update({ view: 'callees', zoom: 0 });
  else if (state.zoom) zoomTo(0);
  else clearSelection();
}

// The function that a key acts on: under the pointer, else picked in the table, else at the cursor.
function currentFunction() {
  if (marks.hovered >= 0) return shown.tree.functionAt(marks.hovered);
  return state.pick ? functions[state.pick] : shown.tree.functionAt(currentNode());
}

const GRAPH_KEYS = new Map(Object.entries({
  ArrowUp: () => moveCursor(frameBeside(currentNode(), -1)),
  ArrowDown: () => moveCursor(frameBeside(currentNode(), 1)),
  ArrowLeft: () => moveCursor(neighbourOf(currentNode(), -1)),
  ArrowRight: () => moveCursor(neighbourOf(currentNode(), 1)),
  Enter: () => zoomTo(currentNode()),
}));

const TABLE_KEYS = new Map(Object.entries({
  ArrowUp: () => pickRow(rowOf(chosenFunction()) - 1),
  ArrowDown: () => pickRow(rowOf(chosenFunction()) + 1),
  Enter: () => zoomToMatch(1),
}));

const STRIP_KEYS = new Map(Object.entries({
  ArrowLeft: event => stepSelection(-1, event.shiftKey),
  ArrowRight: event => stepSelection(1, event.shiftKey),
  Escape: clearSelection,
}));

const SEARCH_KEYS = new Map(Object.entries({
  Enter: event => searching.then(() => zoomToMatch(event.shiftKey ? -1 : 1)),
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
    searchBox.focus();
    searchBox.select();
  },
  '?': () => byId('help').showModal(),
  n: () => zoomToMatch(1),
  N: () => zoomToMatch(-1),
  c: () => navigator.clipboard?.writeText(currentFunction().name).catch(() => {}),
  f: () => focusOn(currentFunction()),
  i: invert,
  e: () => graphs.length > 1 && showEvent((state.event + 1) % graphs.length),
  t: switchTable,
  d: switchTheme,
}));

function actionFor({ key, target }) {
  if (target === searchBox) return SEARCH_KEYS.get(key);
  // These have uses of their own for some keys.
  if (target.closest('dialog') || (key === 'Enter' && target.closest('button, select'))) return null;
  if (key.startsWith('Arrow') && target.closest('select, #source-pane')) return null;
  const own = target.closest('#table-scroll') ? TABLE_KEYS : target.closest('#time-pane') ? STRIP_KEYS : GRAPH_KEYS;
  return own.get(key) ?? PAGE_KEYS.get(key);
}

// After a button is clicked, the next Enter or arrow is meant for what it changed, and not for the button again.
function passFocusOn(event) {
  const isByPointer = event.detail > 0;
  const button = event.target.closest('button');
  if (!isByPointer || !button || byId('help').open) return;
  const pane = button.closest('#table-scroll') ?? (button.closest('#time-pane') ? stripBox : graphBox);
  pane.focus({ preventScroll: true });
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
  document.addEventListener('click', passFocusOn);
  graphBox.onkeyup = event => event.key === 'Tab' && moveCursor(currentNode());
}
