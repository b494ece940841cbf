// The search box.

const searchBox = byId('search');
let searching = Promise.resolve(); // settles when the latest query has been answered

function startSearch() {
  const query = state.search;
  if (searchBox.value !== query) searchBox.value = query;
  searchBox.setAttribute('aria-busy', 'true');
  searching = Promise.resolve(query ? findFunctions(query) : null).then(found => {
    if (query !== state.search) return;
    shown.found = found;
    applyState({});
    searchBox.setAttribute('aria-busy', 'false');
  });
}

// The words that sum up a search.
function describeMatches({ matches, fault }) {
  const { graph, profile } = shown;
  const cost = matchedCost(profile, matches);
  if (sizeOf(cost) === 0) {
    if (fault) return [element('span', 'fault', fault)];
    if (profile !== graph) return ['No match in the selection'];
    return [cost.doubt ? 'No match among the frames kept' : 'No match'];
  }
  const count = counted(outermostMatches(profile.tree('functions'), matches).length, 'function');
  const doubt = cost.doubt && (graph.mode === 'compared' ? 'about ' : cost.doubt + ' ');
  const asText = fault ? ' · as plain text' : '';
  if (graph.mode === 'compared') {
    const change = netOf(cost) === 0 ? 'unchanged' : changeOf(graph, cost);
    return [`${count} matched · ${doubt}${baseAndNew(graph, cost)} · `, element('b', '', change), asText];
  }
  const share = element('b', '', percent(sizeOf(cost), sizeOf(profile.total)));
  return [doubt, share, ` matched · ${amount(graph, netOf(cost))} · ${count}${asText}`];
}

function showMatched() {
  const output = byId('matched');
  output.replaceChildren(...(shown.found ? describeMatches(shown.found) : []));
  output.title = shown.found?.fault || 'The stacks that hold a match';
}

function setUpSearch() {
  searchBox.oninput = () => update({ search: searchBox.value, pick: 0 });
  onChange(['search'], startSearch);
  onChange(['profile', 'found'], showMatched);
}
