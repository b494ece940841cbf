// Finding functions, and the share of the profile that they cover.

// Returns, by function, 1 where the name matches. Names such as runtime.(*mheap).alloc
// are pasted more often than escaped, so the query also matches as plain text.
function matchFunctions(query) {
  const ignoreCase = !/\p{Lu}/u.test(query.replace(/\\./g, ''));
  let pattern = null;
  try {
    pattern = new RegExp(query, ignoreCase ? 'i' : '');
  } catch {
    // Plain text is all that it can be.
  }
  const matches = name => pattern?.test(name) || (ignoreCase ? name.toLowerCase() : name).includes(query);
  const ROOT = 0;
  return Uint8Array.from(functions, f => f.index !== ROOT && matches(f.name));
}

// The matching nodes that have no matching ancestor, so that no stack counts twice.
function outermostMatches(tree, matches) {
  const found = [];
  for (let node = 1; node < tree.count;) {
    if (matches[tree.functionAt(node).index]) {
      found.push(node);
      node = tree.end[node];
    } else {
      node++;
    }
  }
  return found;
}

// Returns the cost of the stacks that hold a match, and whether that is exact.
// Folded frames may hide matches, but each tree bounds the answer from both sides.
function matchedCost(graph, matches) {
  const table = graph.tree('functions');
  const rows = outermostMatches(table, matches);
  const sum = (values, nodes) => nodes.reduce((total, node) => total + values[node], 0);
  const matchesThread = functions.some(f => f.kind === THREAD && matches[f.index]);
  const result = { exact: true, functions: rows.length };
  for (const side of ['value', 'base']) {
    let least = rows.reduce((most, row) => Math.max(most, table[side].total[row]), sum(table[side].self, rows));
    let most = table.threshold > 0 || matchesThread ? Infinity : sum(table[side].total, rows);
    for (const tree of [graph.tree('callees'), graph.tree('callers')]) {
      const { seen, missed } = coverage(tree, tree[side], matches);
      least = Math.max(least, seen);
      most = Math.min(most, graph.total[side] - missed);
    }
    result[side] = least;
    result.exact &&= most - least <= graph.total[side] * 1e-6;
  }
  return result;
}

// The cost of the stacks that are known to hold a match, and of those known to hold none.
function coverage(tree, side, matches) {
  let [seen, missed] = [0, side.self[0]];
  for (let node = 1; node < tree.count;) {
    if (matches[tree.functionAt(node).index]) {
      seen += side.total[node];
      node = tree.end[node];
    } else {
      missed += side.self[node++];
    }
  }
  return { seen, missed };
}

// By node, 1 where its subtree holds a match.
function subtreesWithMatches(tree, matches) {
  const holds = new Uint8Array(tree.count);
  for (let node = tree.count - 1; node > 0; node--) {
    if (holds[node] || matches[tree.functionAt(node).index]) holds[node] = holds[tree.parent[node]] = 1;
  }
  return holds;
}
