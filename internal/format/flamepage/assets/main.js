// The controls come first, as the graph takes the room that they leave.
setUpControls();
setUpGraph();
setUpTable();
setUpKeys();

const followAddress = () => applyState(stateOf(location.hash.slice(1)));
addEventListener('hashchange', followAddress);
followAddress();
