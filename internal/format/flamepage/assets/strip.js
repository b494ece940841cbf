// The time strip, and selecting a part of the recording in it.

const stripBox = byId('strip');
const lanePlot = byId('lane-plot');
const BAR_WIDTH = 3;
const SHORTEST_DRAG = 3; // in pixels

// A span is in nanoseconds since the first sample. In the state it is in seconds, as prof-filter --time takes it.
const secondsOf = nanoseconds => (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, '');
const textOf = ({ start, end }) => `${secondsOf(start)}s..${secondsOf(end)}s`;

function spanOf(text) {
  const ends = /^(-?\d{1,10}(?:\.\d+)?)s\.\.(-?\d{1,10}(?:\.\d+)?)s$/.exec(text);
  const [start, end] = (ends ?? []).slice(1).map(seconds => Math.round(seconds * 1e9));
  return start < end ? { start, end } : null;
}

const stripSpan = () => spanOf(state.strip) ?? shown.graph.rows().span;
const lengthOf = span => span.end - span.start;
const fractionAt = time => (time - stripSpan().start) / lengthOf(stripSpan());

// The least of 1, 2, 5, 10, 20 and so on that is at least so large.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map(digit => digit * power).find(step => step >= least);
}

// Makes the ends of a selection round numbers. Whole ticks of the rows keep its figures exact.
function snapped(time) {
  const pixel = lengthOf(stripSpan()) / lanePlot.clientWidth;
  const step = Math.max(10 ** Math.floor(Math.log10(2 * pixel)), shown.graph.rows().tick);
  const { start, end } = stripSpan();
  if (time <= start) return Math.floor(start / step) * step;
  return time >= end ? Math.ceil(end / step) * step : Math.round(time / step) * step;
}

const laneHeight = count => (state.lanes === 'all' ? Math.max(44 / count, 26) : ROW);

function paintStrip() {
  if (!shown.graph.isTimed || lanePlot.clientWidth === 0) return;
  const lanes = shownLanes();
  const [width, height] = [lanePlot.clientWidth, laneHeight(lanes.names.length)];
  const activity = activityOf(lanes, stripSpan(), Math.ceil(width / BAR_WIDTH));
  const laneCanvas = byId('lane-canvas');
  laneCanvas.style.height = lanes.names.length * height + 'px';
  const plot = freshContext(laneCanvas, width, lanes.names.length * height);
  // Threads share a scale, so that they can be compared. Waiting would dwarf running, so those two do not.
  const peaks = activity.map(({ running, waiting }) => Math.max(...running.map((cost, i) => cost + waiting[i])));
  const highest = Math.max(...peaks);
  const chosen = chosenLanes();
  activity.forEach((bars, lane) => {
    plot.globalAlpha = chosen.length === 0 || chosen.includes(lane) ? 1 : 0.3;
    const peak = state.lanes === 'all' ? peaks[lane] : highest;
    paintLane(plot, bars, { width, bottom: (lane + 1) * height - 1, scale: (height - 3) / peak });
  });
  showAxis(width);
}

function paintLane(plot, { running, waiting }, { width, bottom, scale }) {
  const heightOf = cost => (cost * scale > 1e-6 ? Math.max(cost * scale, 1) : 0); // a little is not nothing
  const edgeOf = bar => Math.round(bar * width / running.length);
  plot.fillStyle = colors.line;
  plot.fillRect(0, bottom, width, 1);
  for (const [fill, costs, below] of [[colors.running, running], [colors.palette.waiting[0], waiting, running]]) {
    plot.fillStyle = fill;
    costs.forEach((cost, bar) => {
      const [height, floor] = [heightOf(cost), bottom - heightOf(below?.[bar] ?? 0)];
      if (height > 0) plot.fillRect(edgeOf(bar), floor - height, edgeOf(bar + 1) - edgeOf(bar), height);
    });
  }
}

function showAxis(width) {
  const [LABEL_ROOM, EDGE_ROOM] = [90, 50];
  const span = stripSpan();
  const step = roundStep(lengthOf(span) * LABEL_ROOM / width);
  const labels = [];
  for (let mark = Math.ceil(span.start / step); labels.length * LABEL_ROOM < width; mark++) {
    const x = fractionAt(mark * step) * width;
    if (x > width - EDGE_ROOM) break;
    const label = element('span', '', secondsOf(mark * step || 0) + ' s');
    label.style.left = lanePlot.offsetLeft + x + 'px';
    labels.push(label);
  }
  byId('axis').replaceChildren(...labels);
}

function showLaneNames() {
  const { names } = shownLanes();
  const labels = names.map((name, lane) => {
    const label = element(state.lanes === 'all' ? 'span' : 'button', '', name);
    label.title = name;
    label.style.height = label.style.lineHeight = laneHeight(names.length) + 'px';
    if (state.lanes !== 'all') label.onclick = () => switchLane(lane);
    return label;
  });
  byId('lane-names').replaceChildren(...labels);
  stripBox.className = state.lanes;
}

function switchLane(lane) {
  const chosen = new Set(chosenLanes());
  if (!chosen.delete(lane)) chosen.add(lane);
  update({ threads: [...chosen].sort((a, b) => a - b).join('.') });
}

function markSpan(span) {
  const mark = byId('selected-span');
  mark.hidden = !span;
  if (!span) return;
  const [left, right] = [span.start, span.end].map(time => 100 * clamp(fractionAt(time), 0, 1));
  Object.assign(mark.style, { left: left + '%', width: right - left + '%' });
}

const describeSpan = span => element('b', '', `${secondsOf(span.start)} s to ${secondsOf(span.end)} s`);

function describeSelection() {
  const { graph, profile, span } = shown;
  if (profile === graph) {
    return [state.lanes === 'all' ? 'Drag to select a span of time' : 'Choose threads, or drag to select a time'];
  }
  const threads = shown.chosenThreads?.reduce((count, isChosen) => count + isChosen, 0);
  const share = percent(sizeOf(profile.total), sizeOf(graph.total));
  const points = Number((100 * profile.margin).toPrecision(2));
  const parts = [
    span && describeSpan(span),
    threads !== undefined && element('b', '', counted(threads, 'thread')),
    `${amount(graph, netOf(profile.total))}, ${share} of the whole`,
    profile.isEstimated && element('span', 'doubt', points ? `approximate, shares ±${points} points` : 'approximate'),
  ];
  return parts.filter(Boolean).flatMap(part => [' · ', part]).slice(1);
}

function showSelection() {
  const chosen = chosenLanes();
  byId('lane-names').querySelectorAll('button').forEach((button, lane) => {
    button.setAttribute('aria-pressed', chosen.includes(lane));
  });
  markSpan(shown.span);
  byId('selection').replaceChildren(...describeSelection());
  byId('selection').title = shown.span ? `prof-filter --time ${textOf(shown.span)}` : '';
  byId('clear-selection').hidden = shown.profile === shown.graph;
  const zoomsIn = shown.span && state.strip !== state.time;
  const zoom = byId('strip-zoom');
  zoom.hidden = !zoomsIn && !state.strip;
  zoom.textContent = zoomsIn ? 'Zoom in' : 'Zoom out';
  zoom.onclick = () => update({ strip: zoomsIn ? state.time : '' });
}

function clearSelection() {
  update({ time: '', threads: '', strip: '' });
}

// Moves the selection by a twentieth of the strip, or only its end. The first step selects the first twentieth.
function stepSelection(direction, onlyEnd) {
  const whole = stripSpan();
  const step = lengthOf(whole) / 20;
  let { start, end } = shown.span ?? { start: whole.start, end: whole.start + step };
  if (shown.span) {
    const move = clamp(direction * step, onlyEnd ? -Infinity : whole.start - start, Math.max(whole.end - end, 0));
    end += move;
    if (!onlyEnd) start += move;
  }
  const span = { start: snapped(start), end: snapped(end) };
  if (lengthOf(span) > 0) update({ time: textOf(span) });
}

function startDrag(down) {
  if (down.button !== 0) return;
  const box = lanePlot.getBoundingClientRect();
  const timeAt = event => snapped(stripSpan().start + (event.clientX - box.left) / box.width * lengthOf(stripSpan()));
  const spanTo = event => {
    const [start, end] = [timeAt(down), timeAt(event)].sort((a, b) => a - b);
    return Math.abs(event.clientX - down.clientX) >= SHORTEST_DRAG && start < end ? { start, end } : null;
  };
  const finish = () => {
    Object.assign(lanePlot, { onpointermove: null, onpointerup: null, onpointercancel: null });
    showSelection();
  };
  lanePlot.setPointerCapture(down.pointerId);
  lanePlot.onpointermove = event => {
    const span = spanTo(event);
    markSpan(span);
    if (span) byId('selection').replaceChildren(describeSpan(span));
  };
  lanePlot.onpointercancel = finish;
  lanePlot.onpointerup = event => {
    const span = spanTo(event);
    update({ time: span ? textOf(span) : '' });
    finish();
  };
}

function setUpStrip() {
  const ifTimed = listener => () => shown.graph.isTimed && listener();
  lanePlot.onpointerdown = startDrag;
  stripBox.onpointerenter = sampledStacks; // so that the first selection need not wait for them
  byId('clear-selection').onclick = clearSelection;
  new ResizeObserver(paintStrip).observe(lanePlot);
  setUpChoice('lanes', () => ({ threads: '' }));

  onChange(['graph'], () => (byId('time-pane').hidden = !shown.graph.isTimed));
  onChange(['graph', 'lanes'], ifTimed(showLaneNames));
  onChange(['graph', 'lanes', 'threads', 'strip'], paintStrip);
  onChange(['profile', 'lanes', 'strip'], ifTimed(showSelection));
}
