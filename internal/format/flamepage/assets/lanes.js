// The lanes of the time strip: which threads each holds, and how busy they were.

// The lightest beyond so many share one lane.
const MOST_LANES = 200;

const isWait = (rows, row) => (rows.flags[row] & IS_WAITING) !== 0;

// Returns the lanes' `names`, the busiest first, and `laneOf` each thread. `kind` is 'names' or 'threads'.
function lanesOf(graph, kind) {
  graph.lanes ??= {};
  graph.lanes[kind] ??= groupThreads(graph.rows(), kind);
  return graph.lanes[kind];
}

function groupThreads(rows, kind) {
  const groups = new Map();
  const groupOfThread = data.threads.map(({ name, id }, thread) => {
    const key = kind === 'names' ? name : thread;
    const label = kind === 'names' ? name : `${name} ${id}`.trim();
    if (!groups.has(key)) groups.set(key, { label: label || 'unknown', running: 0, waiting: 0 });
    return groups.get(key);
  });
  for (let row = 0; row < rows.count; row++) {
    groupOfThread[rows.thread[row]][isWait(rows, row) ? 'waiting' : 'running'] += Math.abs(rows.cost[row]);
  }
  const ranked = [...groups.values()].filter(group => group.running + group.waiting > 0);
  ranked.sort((a, b) => b.running - a.running || b.waiting - a.waiting);
  ranked.forEach((group, rank) => (group.lane = Math.min(rank, MOST_LANES - 1)));
  const names = ranked.slice(0, MOST_LANES).map(group => group.label);
  if (ranked.length > MOST_LANES) names[MOST_LANES - 1] = counted(ranked.length - MOST_LANES + 1, 'other');
  return { names, laneOf: Int32Array.from(groupOfThread, group => group.lane ?? -1) };
}

const chosenLanes = () => (state.lanes === 'all' ? [] : state.threads.split('.').filter(Boolean).map(Number));

// By thread, 1 if its lane is chosen; or null if none is.
function chosenThreads() {
  const chosen = new Set(chosenLanes());
  if (chosen.size === 0) return null;
  return Uint8Array.from(lanesOf(shown.graph, state.lanes).laneOf, lane => chosen.has(lane));
}

// The lanes to draw: their `names`, and `laneOfRow`. All threads together have a lane each for running and waiting.
function shownLanes() {
  const { graph } = shown;
  const rows = graph.rows();
  if (state.lanes !== 'all') {
    const { names, laneOf } = lanesOf(graph, state.lanes);
    return { names, laneOfRow: row => laneOf[rows.thread[row]] };
  }
  if (!graph.hasWaits) return { names: ['All threads'], laneOfRow: () => 0 };
  if (graph.total.waiting >= graph.total.value) return { names: ['Waiting'], laneOfRow: () => 0 };
  return { names: ['Running', 'Waiting'], laneOfRow: row => Number(isWait(rows, row)) };
}

// Returns for each lane its cost in so many equal parts of a span, `running` and `waiting`.
function activityOf(lanes, span, parts) {
  const rows = shown.graph.rows();
  const partsPerNanosecond = parts / (span.end - span.start);
  const activity = lanes.names.map(() => ({ running: new Histogram(parts), waiting: new Histogram(parts) }));
  for (let row = 0; row < rows.count; row++) {
    if (!(rows.flags[row] & IS_TIMED)) continue;
    const histogram = activity[lanes.laneOfRow(row)][isWait(rows, row) ? 'waiting' : 'running'];
    const start = (rows.time[row] - span.start) * partsPerNanosecond;
    histogram.add(start, rows.length[row] * partsPerNanosecond, Math.abs(rows.cost[row]));
  }
  return activity.map(({ running, waiting }) => ({ running: running.sums(), waiting: waiting.sums() }));
}

// Sums costs by part. It holds each part's difference from the one before, so that a long wait takes two entries.
class Histogram {
  constructor(parts) {
    this.parts = parts;
    this.steps = new Float64Array(parts + 2);
  }

  add(start, length, cost) {
    if (length > 0) {
      this.raiseFrom(start, cost / length);
      this.raiseFrom(start + length, -cost / length);
    } else if (start >= 0 && start < this.parts) {
      this.raiseFrom(Math.floor(start), cost);
      this.raiseFrom(Math.floor(start) + 1, -cost);
    }
  }

  raiseFrom(position, height) {
    const within = clamp(position, 0, this.parts);
    const part = Math.floor(within);
    this.steps[part] += height * (part + 1 - within);
    this.steps[part + 1] += height * (within - part);
  }

  sums() {
    const sums = this.steps.slice(0, this.parts);
    for (let part = 1; part < this.parts; part++) sums[part] += sums[part - 1];
    return sums;
  }
}
