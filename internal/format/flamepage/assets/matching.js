// Finding the functions that a query matches, and the share of the profile that they cover.

const SLOWEST_PATTERN_MILLISECONDS = 1000;

// Runs in a worker, which can be stopped if a pattern backtracks without end.
function servePatterns() {
  let names;
  onmessage = ({ data: request }) => {
    names ??= request.names;
    postMessage(null); // the time to start a worker is not the pattern's
    postMessage(Uint8Array.from(names, name => request.pattern.test(name)));
  };
}

const patternWorker = {
  worker: null,
  abandon: null, // ends the request in progress, if any

  // Resolves to an array by function, which is 1 where the pattern matches, or to null if that takes too long.
  test(pattern) {
    this.abandon?.();
    const request = { pattern, names: this.worker ? null : functions.map(f => f.name) };
    return new Promise(resolve => {
      let timer;
      const finish = matches => {
        clearTimeout(timer);
        this.abandon = null;
        resolve(matches);
      };
      this.abandon = () => {
        this.worker?.terminate();
        this.worker = null;
        finish(null);
      };
      // A page that is shown inside another may be forbidden workers.
      const testHere = () => {
        this.worker = null;
        finish(Uint8Array.from(functions, f => pattern.test(f.name)));
      };
      try {
        this.worker ??= new Worker(URL.createObjectURL(new Blob([`(${servePatterns})()`])));
      } catch {
        return testHere();
      }
      this.worker.onerror = testHere;
      this.worker.onmessage = ({ data: matches }) => {
        if (matches) finish(matches);
        else timer = setTimeout(this.abandon, SLOWEST_PATTERN_MILLISECONDS);
      };
      this.worker.postMessage(request);
    });
  },
};

// Resolves to `matches`, which by function is 1 where the name matches, and to what was wrong with the query as a
// regular expression, if anything. Names such as runtime.(*mheap).alloc are pasted more often than escaped, so the
// query also matches as plain text, in a name whole or as it is shortened on the page.
async function findFunctions(query) {
  const ignoreCase = !/\p{Lu}/u.test(query.replace(/\\./g, ''));
  const text = query.replace(/(?<=.)…$/, '');
  const holdsText = name => name.includes(text) || (ignoreCase && name.toLowerCase().includes(text));
  const matches = Uint8Array.from(functions, f => holdsText(f.name) || holdsText(shortName(f)));
  let fault = '';
  try {
    const byPattern = /[\\^$.*+?()[\]{}|]/.test(query) ? await patternWorker.test(patternOf(query, ignoreCase)) : [];
    if (!byPattern) fault = 'The regular expression is too slow';
    byPattern?.forEach((isMatch, index) => (matches[index] |= isMatch));
  } catch (error) {
    fault = 'Not a regular expression: ' + error.message.split(': ').at(-1).toLowerCase();
  }
  matches[0] = 0; // the root is no function
  return { query, matches, fault };
}

const patternOf = (query, ignoreCase) => new RegExp(query, ignoreCase ? 'i' : '');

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

// Returns the cost of the stacks that hold a match, and a word that qualifies it unless it is exact.
function matchedCost(profile, matches) {
  if (profile instanceof Selection) {
    return { ...profile.stacks().matchedCost(matches), doubt: profile.isEstimated ? 'about' : '' };
  }
  const bounds = bySide(side => boundsOfMatches(profile, side, matches));
  const least = bySide(side => bounds[side].least);
  const isTight = side => bounds[side].most - bounds[side].least <= profile.total[side] * 1e-6;
  if (isTight('value') && isTight('base')) return { ...least, doubt: '' };
  if (profile.lacksFrames) return { ...least, doubt: 'at least' };
  const estimate = profile.stacks().matchedCost(matches);
  const bounded = bySide(side => clamp(estimate[side], bounds[side].least, bounds[side].most));
  return { ...bounded, doubt: profile.isEstimated ? 'about' : '' };
}

// Folded frames may hide matches, but each of a graph's trees bounds their cost from both sides.
function boundsOfMatches(graph, side, matches) {
  const table = graph.tree('functions');
  const rows = outermostMatches(table, matches);
  const sum = values => rows.reduce((total, row) => total + values[row], 0);
  const matchesThread = functions.some(f => f.kind === THREAD && matches[f.index]);
  let least = rows.reduce((largest, row) => Math.max(largest, table[side].total[row]), sum(table[side].self));
  let most = table.threshold > 0 || matchesThread ? Infinity : sum(table[side].total);
  for (const tree of [graph.tree('callees'), graph.tree('callers')]) {
    const { seen, missed } = coverage(tree, tree[side], matches);
    least = Math.max(least, seen);
    most = Math.min(most, graph.total[side] - missed);
  }
  return { least, most };
}

// The cost of the stacks that are known to hold a match, and of those known to hold none.
function coverage(tree, costs, matches) {
  let [seen, missed] = [0, costs.self[0]];
  for (let node = 1; node < tree.count;) {
    if (matches[tree.functionAt(node).index]) {
      seen += costs.total[node];
      node = tree.end[node];
    } else {
      missed += costs.self[node];
      node++;
    }
  }
  return { seen, missed };
}

// By node, 1 where its subtree holds a match.
function subtreesWithMatches(tree, matches) {
  const holds = new Uint8Array(tree.count);
  for (let node = tree.count - 1; node > 0; node--) {
    holds[node] ||= matches[tree.functionAt(node).index];
    if (holds[node] && tree.parent[node] >= 0) holds[tree.parent[node]] = 1;
  }
  return holds;
}
