// Fitting a name into a frame, losing its least telling parts first.

// No screen shows more of a name.
const LONGEST_LABEL = 600;
const LONGEST_PARSED = 20_000;

// A place in the source after a name: "f (app/a.py:42)", "JS:*f /app/a.js:1:2", "f - a.rb:7", "py::f:/app/a.py".
const PLACE_AFTER_NAME = / \(([^()]*(?:\.\w+|:\d+))\)$| (?:- )?(\S+:\d+)$|:(\/\S+\.\w+)$/;
// The signs of a C++ operator are not brackets, and the type of a conversion is not a qualifier.
const OPERATOR = /\boperator(?: ?(?:\(\)|\[\]|<=>|->\*?|<<=?|>>=?|&&|\|\||\+\+|--|[-+*/%^&|~!=<>,]=?)| [^(]+)/g;
// While a name is taken apart, each operator is one character of Unicode's private use area.
const FIRST_STAND_IN = 0xe000;
const STAND_IN = /[\ue000-\uf8ff]/g;

// Returns three ever shorter forms: whole; without arguments, directories or place; and unqualified.
function formsOf(f) {
  f.forms ??= f.kind === THREAD || /^(\[|[-+]\[)/.test(f.name) ? [f.name, f.name, f.name] : shorten(f.name);
  if (f.forms[0].length > LONGEST_LABEL) f.forms = f.forms.map(form => form.slice(0, LONGEST_LABEL));
  return f.forms;
}

function shorten(name) {
  const [unplaced] = splitPlace(name.slice(0, LONGEST_PARSED));
  const operators = [];
  const masked = unplaced.replace(new RegExp(`${OPERATOR.source}|${STAND_IN.source}`, 'g'), operator =>
    String.fromCharCode(FIRST_STAND_IN + operators.push(operator) - 1));
  const unmask = text => text.replace(STAND_IN, standIn => operators[standIn.charCodeAt(0) - FIRST_STAND_IN]);
  const bare = withoutArguments(masked).replace(/^[\w.~@$/-]+\/(?=[\w$-]+[.:;])/, '') || masked;
  return [name, unmask(bare), unmask(unqualified(bare))];
}

// Returns a name without the place that follows it, and that place. A function with no name keeps its place.
function splitPlace(name) {
  const found = name.length <= LONGEST_LABEL && PLACE_AFTER_NAME.exec(name);
  if (!found || !/[\p{L}\d>)\]]$/u.test(name.slice(0, found.index))) return [name, ''];
  return [name.slice(0, found.index), found[1] ?? found[2] ?? found[3]];
}

// What compilers add to a name, operators and the ends of file names say nothing by themselves.
const NO_NAME = new RegExp('^(' + [
  /\d+/, /(func|gowrap|deferwrap)\d+/, /abi0|isra|constprop|part|cold|llvm/, /h[0-9a-f]{16}/, /\{.*/,
  /[\ue000-\uf8ff].*/, /(js|mjs|cjs|ts|py|rb|php|lua|so)(\W.*)?/,
].map(pattern => pattern.source).join('|') + ')$');

function unqualified(name) {
  const parts = name.split(/(::|:?\.)/); // with the separators
  let first = parts.length - 1;
  while (first > 0 && (parts[first] === '' || NO_NAME.test(parts[first]))) first -= 2;
  const last = parts.slice(first).join('');
  const isInsideBrackets = /^[^<([]*[>)\]]/.test(last);
  return /^[\w~<]/.test(last) && !isInsideBrackets ? last : name;
}

function withoutArguments(name) {
  let [kept, nesting] = ['', 0];
  for (let i = 0; i < name.length; i++) {
    // What follows no name is none of its arguments: Go's (*T), Rust's <T as U>, (anonymous namespace), _[k].
    const opens = '<(['.includes(name[i]) &&
      (nesting > 0 || /([a-z\d>\]]|[\ue000-\uf8ff] ?)$/i.test(name.slice(Math.max(i - 2, 0), i)));
    if (opens) nesting++;
    else if (nesting === 0) kept += name[i];
    else if ('>)]'.includes(name[i]) && name[i - 1] !== '-') nesting--;
  }
  return nesting === 0 ? kept.replace(/ const( &&?)?(?=$|::)/g, '').trimEnd() : name;
}

const shortName = f => formsOf(f)[1];

function fitLabel(context, f, room) {
  const forms = formsOf(f);
  f.widths ??= forms.map(form => context.measureText(form).width);
  const fitting = f.widths.findIndex(width => width <= room);
  if (fitting >= 0) return forms[fitting];
  const last = forms.at(-1);
  for (let length = Math.floor(last.length * room / f.widths.at(-1)); length >= 2; length--) {
    const label = last.slice(0, length).replace(/[\ud800-\udbff]$/, '') + '…';
    if (context.measureText(label).width <= room) return label;
  }
  return '';
}
