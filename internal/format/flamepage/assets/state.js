// What the page shows. The URL fragment holds whatever differs from the defaults.

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const isNarrow = matchMedia('(max-width: 860px)');

// The first choice is the default.
const CHOICES = {
  view: data.page.callers ? ['callers', 'callees', 'focus'] : ['callees', 'callers', 'focus'],
  width: ['both', 'base', 'new'],
  sort: ['self', 'total', 'name', '-self', '-total', '-name'],
  table: ['', 'shown', 'hidden'],
  theme: ['', 'light', 'dark'],
  lanes: ['all', 'names', 'threads'],
};
const INDEXES = ['event', 'zoom', 'pick', 'focus'];
// `time` is the selected span and `strip` the one that the strip shows. `threads` lists the chosen lanes.
const TEXTS = ['search', 'time', 'strip', 'threads'];

// A change to one of these is a step that Back undoes.
const PLACE = ['event', 'view', 'zoom', 'focus', 'time', 'threads'];
// These say how to look and not where, so Back leaves them as they are.
const PREFERENCES = ['search', 'theme', 'sort', 'table', 'width'];

const state = {};
// What follows from the state: graph, profile, tree, layout, found, highlighted, and so on.
const shown = { found: null };
const listeners = [];
let lastSeen = {};

// Calls listener at the start, and after any of these keys of `state` or of `shown` has changed.
const onChange = (keys, listener) => listeners.push({ keys, listener });

function stateOf(fragment) {
  const parameters = new URLSearchParams(fragment);
  const read = {};
  for (const key of INDEXES) read[key] = /^\d+$/.test(parameters.get(key)) ? Number(parameters.get(key)) : 0;
  for (const key of TEXTS) read[key] = parameters.get(key) ?? '';
  for (const [key, choices] of Object.entries(CHOICES)) {
    read[key] = choices.find(choice => choice === parameters.get(key)) ?? choices[0];
  }
  return read;
}

function chooseProfile() {
  if (!graphs[state.event]) state.event = 0;
  shown.graph = graphs[state.event];
  const key = [state.event, state.time, state.threads && state.lanes, state.threads].join(' ');
  if (key === shown.profileKey) return;
  shown.profileKey = key;
  shown.span = shown.graph.isTimed ? spanOf(state.time) : null;
  shown.chosenThreads = shown.graph.isTimed ? chosenThreads() : null;
  const isPart = shown.span || shown.chosenThreads;
  shown.profile = isPart ? new Selection(shown.graph, shown.span, shown.chosenThreads) : shown.graph;
}

function chooseTree(keepsZoom) {
  const before = shown.tree;
  if (state.view !== 'focus' || !functions[state.focus]) state.focus = 0;
  if (state.view === 'focus' && state.focus === 0) state.focus = hottestFunction().index;
  shown.tree = state.focus ? shown.profile.focusTree(functions[state.focus]) : shown.profile.tree(treeName());
  if (keepsZoom && before !== shown.tree) state.zoom = shown.tree.counterpartOf(before, state.zoom);
  shown.layout = shown.tree.layout(shown.graph.mode === 'compared' ? state.width : 'both');
  if (state.focus || !(shown.layout.size[state.zoom] > 0)) state.zoom = 0;
}

const treeName = () => (state.view === 'callers' ? 'callers' : 'callees');

function hottestFunction() {
  const table = shown.profile.tree('functions');
  const selfOf = node => sizeOf(table.cost(node, 'self'));
  return table.functionAt(table.children(0).reduce((best, node) => (selfOf(node) > selfOf(best) ? node : best), 0));
}

function applyState(changes) {
  const focused = document.activeElement;
  Object.assign(state, changes);
  chooseProfile();
  chooseTree(!('zoom' in changes));
  if (!functions[state.pick]) state.pick = 0;
  if (state.pick !== lastSeen.pick || shown.found !== lastSeen.found) {
    shown.highlighted = state.pick ? Uint8Array.from(functions, f => f.index === state.pick) : shown.found?.matches;
  }
  const [before, now] = [lastSeen, { ...shown, ...state }];
  lastSeen = now;
  for (const { keys, listener } of listeners) {
    if (keys.some(key => now[key] !== before[key])) listener(before);
  }
  // A control that has gone would otherwise leave the keyboard nowhere.
  if (!focused.isConnected || focused.disabled || focused.getClientRects().length === 0) graphBox.focus();
}

function saveState(method) {
  const defaults = stateOf('');
  const fragment = new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== defaults[key]));
  try {
    history[method]({ isSaved: true }, '', location.href.split('#')[0] + '#' + fragment);
  } catch {
    // A sandboxed preview has no address to keep the view in.
  }
}

// Changes the view.
function update(changes) {
  const moves = PLACE.some(key => key in changes && changes[key] !== state[key]);
  applyState(changes);
  saveState(moves ? 'pushState' : 'replaceState');
}

// Shows what the address says. Back and Forward keep the preferences; an address that was typed brings its own.
function followAddress(isStepInHistory) {
  const read = stateOf(location.hash.slice(1));
  for (const key of isStepInHistory ? PREFERENCES : []) read[key] = state[key];
  applyState(read);
  saveState('replaceState');
}

const isDark = () => (state.theme ? state.theme === 'dark' : prefersDark.matches);
const isTableShown = () => (state.table ? state.table === 'shown' : !isNarrow.matches);

const invert = () => update({ view: state.view === 'callees' ? 'callers' : 'callees', zoom: 0 });
const switchTheme = () => update({ theme: isDark() ? 'light' : 'dark' });
const switchTable = () => update({ table: isTableShown() ? 'hidden' : 'shown' });
const focusOn = f => update({ view: 'focus', focus: f.index, zoom: 0, pick: 0 });
const showEvent = event => update({ event, zoom: 0, pick: 0, threads: '' });
