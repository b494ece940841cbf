// A call tree as it is drawn.

// The parts of a cost. `base` is the old side of a comparison, or the negative weights; `waiting` is part of `value`.
const SIDES = ['value', 'base', 'waiting'];
const bySide = make => Object.fromEntries(SIDES.map(side => [side, make(side)]));

// A node is an index. The root is 0, and a node's subtree runs from it up to end[node].
// The view of one function in focus has a second root, `callersRoot`, whose subtree is drawn upwards.
class Tree {
  // The columns are codes, depth, and for each side its self and total.
  constructor(columns, threshold) {
    Object.assign(this, columns);
    this.count = this.codes.length;
    this.threshold = threshold;
    this.callersRoot = this.depth.lastIndexOf(0) || Infinity;
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count).fill(this.count);
    const open = [];
    for (let node = 0; node < this.count; node++) {
      while (open.length > this.depth[node]) this.end[open.pop()] = node;
      this.parent[node] = open.at(-1) ?? -1;
      open.push(node);
    }
    this.layouts = {};
  }

  functionAt(node) { return functions[this.codes[node] >> 1]; }

  isInlined(node) { return (this.codes[node] & 1) === 1; }

  isCaller(node) { return node >= this.callersRoot; }

  // column is 'self' or 'total'.
  cost(node, column) {
    const { value, base, waiting } = this;
    return { value: value[column][node], base: base[column][node], waiting: waiting[column][node] };
  }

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

  // The node that stands for the same calls as a node of another tree, or else its nearest ancestor here.
  counterpartOf(other, otherNode) {
    let node = 0;
    for (const step of other.pathTo(otherNode).slice(1)) {
      const child = this.children(node).find(candidate => this.codes[candidate] === other.codes[step]);
      if (child === undefined) break;
      node = child;
    }
    return node;
  }

  contains(ancestor, node) { return node >= ancestor && node < this.end[ancestor]; }

  // The cost of calls from node that are not in the given children.
  costBeyond(node, children) {
    return bySide(side => {
      const { self, total } = this[side];
      const rest = children.reduce((left, child) => left - total[child], total[node] - self[node]);
      return rest > Math.max(total[node] * 1e-12, 1e-5) ? rest : 0; // sums of fractions are rounded
    });
  }

  // Where each node starts, its size, and the size of its calls, by 'both' sides, the 'base' or the 'new'.
  layout(sides) {
    if (this.layouts[sides]) return this.layouts[sides];
    const [start, size, calls, next] = Array.from({ length: 4 }, () => new Float64Array(this.count));
    const widthOf = (node, column) =>
      (sides === 'base' ? 0 : this.value[column][node]) + (sides === 'new' ? 0 : this.base[column][node]);
    for (let node = 0; node < this.count; node++) {
      size[node] = widthOf(node, 'total');
      calls[node] = size[node] - widthOf(node, 'self');
      const parent = this.parent[node];
      if (parent < 0) continue;
      start[node] = next[parent];
      next[node] = next[parent];
      next[parent] += size[node];
    }
    this.layouts[sides] = { start, size, calls };
    return this.layouts[sides];
  }
}

// Gathers the nodes of a Tree, each before its children.
class TreeBuilder {
  columns = { codes: [], depth: [], ...bySide(() => ({ self: [], total: [] })) };
  threshold = 0;

  add(code, depth, self, total) {
    const { codes, value, base, waiting } = this.columns;
    codes.push(code);
    this.columns.depth.push(depth);
    value.self.push(self.value);
    value.total.push(total.value);
    base.self.push(self.base);
    base.total.push(total.base);
    waiting.self.push(self.waiting);
    waiting.total.push(total.waiting);
  }

  finish() { return new Tree(this.columns, this.threshold); }
}
