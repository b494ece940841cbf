// What the graph and the table are drawn from: all of an event's samples, or a selection of them.

// A profile gives the trees 'callees', 'callers' and 'functions', and those of a function in focus.
// Its `stacks` are what other trees can be made of, and `isEstimated` tells whether their costs are estimates.
class Profile {
  trees = {};
  focused = { f: null, tree: null };

  tree(name) {
    this.trees[name] ??= this.makeTree(name);
    return this.trees[name];
  }

  focusTree(f) {
    if (this.focused.f !== f) this.focused = { f, tree: this.makeFocusTree(f) };
    return this.focused.tree;
  }

  makeFocusTree(f) { return this.stacks().focus(f); }

  get total() { return this.tree('functions').cost(0, 'total'); }
}

// The whole of one event. Its three trees come with the page, and are exact.
class Graph extends Profile {
  constructor(raw) {
    super();
    Object.assign(this, { facts: [], ...raw.about, raw });
    this.isTimed = raw.rows?.timed ?? false;
    this.hasWaits = this.sides.includes('waiting');
    this.listings = new Map((raw.listings ?? []).map(listing => [listing.function, listing]));
  }

  rows = once(() => readRows(this.raw.rows));

  makeTree(name) { return readTree(this.raw[name], this); }

  // Whether frames were folded away, with no rows to stand in for them.
  get lacksFrames() { return this.tree('callees').threshold > 0 && !this.raw.rows; }

  // Whether `stacks` estimates the cost of the frames that were folded away.
  get isEstimated() { return this.tree('callees').threshold > 0 && this.raw.rows?.exact === false; }

  stacks = once(() => {
    const tree = this.tree('callees');
    if (tree.threshold > 0 && this.raw.rows) return unfolded(tree, this.rows());
    const kept = new CostedStacks(new Stacks(tree.parent, tree.codes), bySide(side => tree[side].self));
    kept.total = bySide(side => tree[side].total); // these include what was folded
    return kept;
  });

  // The table knows the function's total exactly, so estimates are scaled to agree with it.
  makeFocusTree(f) {
    const tree = super.makeFocusTree(f);
    const table = this.tree('functions');
    const row = table.codes.indexOf(2 * f.index);
    if (!this.isEstimated || row < 0) return tree;
    for (const side of SIDES) {
      const scale = tree[side].total[0] > 0 ? table[side].total[row] / tree[side].total[0] : 1;
      for (const column of ['self', 'total']) tree[side][column] = tree[side][column].map(cost => cost * scale);
    }
    return tree;
  }
}

// Returns the stacks of a tree with its folded frames put back from the rows. The frames that it kept stay exact.
function unfolded(tree, rows) {
  const sampled = sampledStacks();
  const [parent, codes] = [Array.from(tree.parent), Array.from(tree.codes)];
  const keyOf = (caller, code) => caller * 2 * functions.length + code;
  const kept = new Map(codes.map((code, node) => [keyOf(parent[node], code), node]));
  const counterparts = new Int32Array(sampled.count);
  for (let node = 1; node < sampled.count; node++) {
    const caller = counterparts[sampled.parent[node]];
    const known = caller < tree.count ? kept.get(keyOf(caller, sampled.codes[node])) : undefined;
    counterparts[node] = known ?? codes.length;
    if (known !== undefined) continue;
    parent.push(caller);
    codes.push(sampled.codes[node]);
  }
  const self = bySide(() => new Float64Array(codes.length));
  for (const side of SIDES) self[side].set(tree[side].self);
  for (let row = 0; row < rows.count; row++) {
    const node = counterparts[rows.node[row]];
    if (node >= tree.count) chargeRow(self, node, rows.cost[row], rows.flags[row]);
  }
  return new CostedStacks(new Stacks(parent, codes), self);
}

function chargeRow(self, node, cost, flags) {
  if (cost < 0) {
    self.base[node] -= cost;
    return;
  }
  self.value[node] += cost;
  if (flags & IS_WAITING) self.waiting[node] += cost;
}

// The part of a row's cost that falls in a span of time. A wait counts for as long as it lasted there.
function costWithin(rows, row, { start, end }) {
  if (!(rows.flags[row] & IS_TIMED)) return 0;
  const [time, length] = [rows.time[row], rows.length[row]];
  if (length === 0) return time >= start && time < end ? rows.cost[row] : 0;
  const overlap = Math.min(time + length, end) - Math.max(time, start);
  return overlap > 0 ? rows.cost[row] * (overlap / length) : 0;
}

// The samples of an event in a span of time, on some threads. Either may be null, for all.
class Selection extends Profile {
  constructor(graph, span, isChosenThread) {
    super();
    const [rows, stacks] = [graph.rows(), sampledStacks()];
    const self = stacks.newCosts(rows.sides);
    let [size, mergedSquares] = [0, 0];
    for (let row = 0; row < rows.count; row++) {
      if (isChosenThread && !isChosenThread[rows.thread[row]]) continue;
      const cost = span ? costWithin(rows, row, span) : rows.cost[row];
      if (cost === 0) continue;
      chargeRow(self, rows.node[row], cost, rows.flags[row]);
      size += Math.abs(cost);
      if (rows.flags[row] & IS_MERGED) mergedSquares += cost * cost;
    }
    const costed = new CostedStacks(stacks, self);
    this.stacks = () => costed;
    this.isEstimated = !graph.raw.rows.exact;
    // Two standard errors of a share of one half, which is the least certain.
    this.margin = size > 0 ? Math.sqrt(mergedSquares) / size : 0;
  }

  makeTree(name) { return this.stacks()[name](); }
}

const graphs = data.graphs.map(raw => new Graph(raw));
