// What the page shows. The URL fragment holds whatever differs from the defaults.

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const isNarrow = matchMedia('(max-width: 860px)');

// The first choice is the default.
const CHOICES = {
  view: data.page.callers ? ['callers', 'callees'] : ['callees', 'callers'],
  width: ['both', 'base', 'new'],
  sort: ['self', 'total', 'name', '-self', '-total', '-name'],
  table: ['', 'shown', 'hidden'],
  theme: ['', 'light', 'dark'],
};

const state = {};
// What follows from the state: graph, tree, layout, searched, highlighted, and so on.
const shown = {};
const stateListeners = [];

// Calls listener after any of the keys has changed, and at the start.
const onChange = (keys, listener) => stateListeners.push({ keys, listener });

function stateOf(fragment) {
  const parameters = new URLSearchParams(fragment);
  const index = key => (/^\d+$/.test(parameters.get(key)) ? Number(parameters.get(key)) : 0);
  const read = { event: index('event'), zoom: index('zoom'), pick: index('pick'), search: parameters.get('search') ?? '' };
  for (const [key, choices] of Object.entries(CHOICES)) {
    read[key] = choices.find(choice => choice === parameters.get(key)) ?? choices[0];
  }
  return read;
}

function applyState(changes) {
  const before = { ...state };
  Object.assign(state, changes);
  if (!graphs[state.event]) state.event = 0;
  if (!functions[state.pick]) state.pick = 0;
  shown.graph = graphs[state.event];
  shown.tree = shown.graph.tree(state.view);
  shown.layout = shown.tree.layout(shown.graph.mode === 'compared' ? state.width : 'both');
  if (!(shown.layout.size[state.zoom] > 0)) state.zoom = 0;
  if (state.search !== before.search) shown.searched = state.search ? matchFunctions(state.search) : null;
  shown.highlighted = state.pick ? Uint8Array.from(functions, f => f.index === state.pick) : shown.searched;
  for (const { keys, listener } of stateListeners) {
    if (keys.some(key => state[key] !== before[key])) listener(before);
  }
}

// Changes the view. A move within the profile is a step that Back undoes.
function update(changes) {
  const moves = ['event', 'view', 'zoom'].some(key => key in changes && changes[key] !== state[key]);
  applyState(changes);
  const defaults = stateOf('');
  const fragment = new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== defaults[key]));
  try {
    history[moves ? 'pushState' : 'replaceState'](null, '', location.href.split('#')[0] + '#' + fragment);
  } catch {
    // A sandboxed preview has no address to keep the view in.
  }
}

const isDark = () => (state.theme ? state.theme === 'dark' : prefersDark.matches);
const isTableShown = () => (state.table ? state.table === 'shown' : !isNarrow.matches);

const invert = () => update({ view: state.view === 'callers' ? 'callees' : 'callers', zoom: 0 });
const switchTheme = () => update({ theme: isDark() ? 'light' : 'dark' });
const switchTable = () => update({ table: isTableShown() ? 'hidden' : 'shown' });
