// The controls and the strip come first, as the graph takes the room that they leave.
setUpControls();
setUpSearch();
setUpStrip();
setUpSource();
setUpGraph();
setUpTable();
setUpKeys();

addEventListener('popstate', event => followAddress(Boolean(event.state?.isSaved)));
followAddress(false);
