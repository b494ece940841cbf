// Making trees in the page: of a selection, and of one function in focus.

// Stacks that share their callers. Node 0 is the root, and every other node comes after its parent.
class Stacks {
  constructor(parent, codes) {
    Object.assign(this, { parent, codes, count: codes.length });
    this.firstChild = new Int32Array(this.count);
    this.nextSibling = new Int32Array(this.count);
    for (let node = this.count - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[parent[node]];
      this.firstChild[parent[node]] = node;
    }
    this.isOutermost = this.markOutermost();
    this.zeros = new Float64Array(this.count); // stands for each side that a profile lacks, and is never written
  }

  // Returns, for each side, an array by node to add costs to.
  newCosts(sides) { return bySide(side => (sides.includes(side) ? new Float64Array(this.count) : this.zeros)); }

  // By node, 1 unless its function is also among its callers. Only those calls add to a total.
  markOutermost() {
    const marks = new Uint8Array(this.count);
    const calls = new Int32Array(functions.length); // on the path to node
    let node = this.firstChild[0];
    while (node > 0) {
      marks[node] = calls[this.codes[node] >> 1] === 0;
      calls[this.codes[node] >> 1]++;
      let next = this.firstChild[node];
      for (; next === 0 && node > 0; node = this.parent[node]) {
        calls[this.codes[node] >> 1]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
    return marks;
  }
}

const noCost = () => ({ value: 0, base: 0, waiting: 0 });

// Adds to a cost that of a node, from arrays by side.
function addCost(cost, costs, node) {
  cost.value += costs.value[node];
  cost.base += costs.base[node];
  cost.waiting += costs.waiting[node];
}

// Stacks with their costs. `self` and `total` hold, for each side, an array by node.
class CostedStacks {
  constructor(stacks, self) {
    Object.assign(this, { stacks, self });
    const { parent, count } = stacks;
    this.total = bySide(side => {
      if (self[side] === stacks.zeros) return stacks.zeros;
      const total = Float64Array.from(self[side]);
      for (let node = count - 1; node > 0; node--) total[parent[node]] += total[node];
      return total;
    });
  }

  // The nodes that cost something, in `self` or in `total`, and pass a test.
  nodesWith({ value, base }, passes) {
    const found = [];
    for (let node = 0; node < value.length; node++) {
      if (value[node] + base[node] > 0 && passes(node)) found.push(node);
    }
    return found;
  }

  callees() {
    const builder = new TreeBuilder();
    this.growDown(builder, 0, [0]);
    return builder.finish();
  }

  callers() {
    const builder = new TreeBuilder();
    const leaves = this.nodesWith(this.self, () => true);
    this.growUp(builder, 0, leaves, leaves, this.self);
    return builder.finish();
  }

  // The callees of a function, and after them its callers, both by total cost.
  focus(f) {
    const { codes, parent, isOutermost } = this.stacks;
    const builder = new TreeBuilder();
    const calls = this.nodesWith(this.total, node => isOutermost[node] && codes[node] >> 1 === f.index);
    this.growDown(builder, 2 * f.index, calls);
    this.growUp(builder, 2 * f.index, calls, calls.map(node => parent[node]), this.total);
    return builder.finish();
  }

  // Every function as a child of the root.
  functions() {
    const { codes, isOutermost } = this.stacks;
    const sums = [];
    const { value, base } = this.total;
    for (let node = 1; node < codes.length; node++) {
      if (value[node] + base[node] === 0) continue;
      sums[codes[node] >> 1] ??= { self: noCost(), total: noCost() };
      const sum = sums[codes[node] >> 1];
      addCost(sum.self, this.self, node);
      if (isOutermost[node]) addCost(sum.total, this.total, node);
    }
    const builder = new TreeBuilder();
    builder.add(0, 0, noCost(), bySide(side => this.total[side][0]));
    sums.forEach(({ self, total }, index) => {
      if (functions[index].kind !== THREAD) builder.add(2 * index, 1, self, total);
    });
    return builder.finish();
  }

  // The cost of the stacks that hold a match.
  matchedCost(matches) {
    const { codes, parent, count } = this.stacks;
    const isCounted = new Uint8Array(count);
    const cost = noCost();
    for (let node = 1; node < count; node++) {
      isCounted[node] = isCounted[parent[node]];
      if (isCounted[node] || !matches[codes[node] >> 1]) continue;
      isCounted[node] = 1;
      addCost(cost, this.total, node);
    }
    return cost;
  }

  // Merges the subtrees of some nodes.
  growDown(builder, code, roots) {
    const { firstChild, nextSibling, codes } = this.stacks;
    const { value, base } = this.total;
    const total = noCost();
    for (const root of roots) addCost(total, this.total, root);
    grow(builder, { code, total, members: roots }, (node, self, groupOf) => {
      addCost(self, this.self, node);
      for (let child = firstChild[node]; child > 0; child = nextSibling[child]) {
        if (value[child] + base[child] === 0) continue;
        const group = groupOf(codes[child]);
        group.members.push(child);
        addCost(group.total, this.total, child);
      }
    });
  }

  // Merges the paths that lead up from `starts`. Each has the cost of its node among `origins`.
  growUp(builder, code, origins, starts, costs) {
    const { parent, codes } = this.stacks;
    const at = Int32Array.from(starts);
    const total = noCost();
    for (const origin of origins) addCost(total, costs, origin);
    grow(builder, { code, total, members: origins.map((_, path) => path) }, (path, self, groupOf) => {
      if (at[path] === 0) return addCost(self, costs, origins[path]);
      const group = groupOf(codes[at[path]]);
      group.members.push(path);
      addCost(group.total, costs, origins[path]);
      at[path] = parent[at[path]];
    });
  }
}

// A tree of more nodes than this folds its smallest, so that it is quick to make.
const UNFOLDED_NODES = 20_000;
const FOLDED_SHARE = 2e-4;

// Adds a tree to a builder, from the root down. Each node is a group of members. For each of them `divide` is
// given the node's self cost to add to, and a way to get the child group for a code.
function grow(builder, root, divide) {
  const threshold = sizeOf(root.total) * FOLDED_SHARE;
  const groupsByCode = new Array(2 * functions.length).fill(null);
  let children = [];
  const groupOf = code => {
    if (groupsByCode[code] === null) {
      groupsByCode[code] = { code, total: noCost(), members: [], self: null, children: [] };
      children.push(groupsByCode[code]);
    }
    return groupsByCode[code];
  };
  const expand = group => {
    group.self = noCost();
    children = [];
    for (const member of group.members) divide(member, group.self, groupOf);
    for (const child of children) groupsByCode[child.code] = null;
    group.children = children;
  };
  // The large groups come first, and the small ones only if there is room for all of them.
  const [large, small] = [[root], []];
  for (const group of large) {
    expand(group);
    for (const child of group.children) (sizeOf(child.total) >= threshold ? large : small).push(child);
  }
  const room = UNFOLDED_NODES - large.length;
  for (const group of small) {
    if (small.length > room) break;
    expand(group);
    for (const child of group.children) small.push(child);
  }
  const least = small.length > 0 && small.length > room ? threshold : 0;
  builder.threshold = Math.max(builder.threshold, least);
  addLargestFirst(builder, root, least);
}

function addLargestFirst(builder, root, least) {
  const nameOf = group => functions[group.code >> 1].name;
  const smallestFirst = (a, b) => sizeOf(a.total) - sizeOf(b.total) || (nameOf(a) < nameOf(b) ? 1 : -1);
  const [pending, depths] = [[root], [0]];
  while (pending.length > 0) {
    const group = pending.pop();
    const depth = depths.pop();
    builder.add(group.code, depth, group.self, group.total);
    for (const child of group.children.sort(smallestFirst)) {
      if (sizeOf(child.total) < least) continue;
      pending.push(child);
      depths.push(depth + 1);
    }
  }
}
