// The page's data, as data.go writes it.

const data = JSON.parse(byId('data').textContent);

const KIND_NAMES = ['user', 'kernel', 'JIT', 'no symbol', 'process'];
const THREAD = 4;

const functions = data.functions.names.map((name, index) => ({
  index,
  name,
  object: data.functions.objectNames[data.functions.objects[index]],
  kind: data.functions.kinds[index],
  shade: data.functions.shades[index],
}));

// A node is an index. The root is 0, and a node's subtree runs from it up to end[node].
class Tree {
  constructor({ nodes, threshold }, { mode, step }) {
    const stride = mode === 'plain' ? 4 : 6;
    const count = nodes.length / stride;
    const column = (Type, offset, scale = 1) => {
      const values = new Type(count);
      for (let i = 0; offset < stride && i < count; i++) values[i] = nodes[i * stride + offset] * scale;
      return values;
    };
    this.count = count;
    this.threshold = threshold;
    this.codes = column(Int32Array, 0);
    this.depth = column(Int32Array, 1);
    this.value = { self: column(Float64Array, 2, step), total: column(Float64Array, 3, step) };
    this.base = { self: column(Float64Array, 4, step), total: column(Float64Array, 5, step) };
    this.parent = new Int32Array(count);
    this.end = new Int32Array(count).fill(count);
    const open = [];
    for (let node = 0; node < count; node++) {
      while (open.length > this.depth[node]) this.end[open.pop()] = node;
      this.parent[node] = open.at(-1) ?? -1;
      open.push(node);
    }
    this.layouts = {};
  }

  functionAt(node) { return functions[this.codes[node] >> 1]; }

  isInlined(node) { return (this.codes[node] & 1) === 1; }

  // column is 'self' or 'total'.
  cost(node, column) { return { value: this.value[column][node], base: this.base[column][node] }; }

  children(node) {
    const children = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) children.push(child);
    return children;
  }

  pathTo(node) {
    const path = [];
    for (; node >= 0; node = this.parent[node]) path.push(node);
    return path.reverse();
  }

  contains(ancestor, node) { return node >= ancestor && node < this.end[ancestor]; }

  // The cost of calls from node that are not in the given children.
  costBeyond(node, children) {
    const rest = side => {
      const amount = children.reduce((left, child) => left - side.total[child], side.total[node] - side.self[node]);
      return amount > Math.max(side.total[node] * 1e-12, 1e-5) ? amount : 0; // sums of fractions are rounded
    };
    return { value: rest(this.value), base: rest(this.base) };
  }

  // Where each node starts, its size, and the size of its calls, by 'both' sides, the 'base' or the 'new'.
  layout(sides) {
    if (this.layouts[sides]) return this.layouts[sides];
    const [start, size, calls, next] = Array.from({ length: 4 }, () => new Float64Array(this.count));
    const sizeOf = (node, column) =>
      (sides === 'base' ? 0 : this.value[column][node]) + (sides === 'new' ? 0 : this.base[column][node]);
    for (let node = 0; node < this.count; node++) {
      size[node] = sizeOf(node, 'total');
      calls[node] = size[node] - sizeOf(node, 'self');
      if (node > 0) {
        next[node] = start[node] = next[this.parent[node]];
        next[this.parent[node]] += size[node];
      }
    }
    return (this.layouts[sides] = { start, size, calls });
  }
}

// The profile of one event. Its trees are 'callees', 'callers' and 'functions'.
class Graph {
  constructor(raw) {
    Object.assign(this, { facts: [], ...raw.about, raw, trees: {} });
  }

  tree(name) { return (this.trees[name] ??= new Tree(this.raw[name], this)); }

  get total() { return this.tree('callees').cost(0, 'total'); }
}

const graphs = data.graphs.map(raw => new Graph(raw));
