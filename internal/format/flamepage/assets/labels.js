// Fitting a name into a frame, losing its least telling parts first.

// No screen shows more of a name.
const LONGEST_LABEL = 600;

// Returns three ever shorter forms: whole; without arguments or directories; and unqualified.
function formsOf(f) {
  if (f.forms) return f.forms;
  const whole = f.name.slice(0, LONGEST_LABEL);
  if (f.kind === THREAD || whole.startsWith('[')) return (f.forms = [whole, whole, whole]);
  const bare = withoutArguments(f.name).slice(0, LONGEST_LABEL).replace(/^[\w.~@$/-]+\/(?=[\w$-]+[.:;])/, '') || whole;
  return (f.forms = [whole, bare, unqualified(bare)]);
}

// What compilers add to a name, and the ends of file names, say nothing by themselves.
const NO_NAME = /^(\d+|(func|gowrap|deferwrap)\d+|abi0|isra|constprop|part|cold|llvm|h[0-9a-f]{16}|\{.*|operator\b.*|js|py|rb|so)$/;

function unqualified(name) {
  const parts = name.split(/(::|:?\.)/); // with the separators
  let first = parts.length - 1;
  while (first > 0 && (parts[first] === '' || NO_NAME.test(parts[first]))) first -= 2;
  return /^[\w~<]/.test(parts[first]) ? parts.slice(first).join('') : name;
}

function withoutArguments(name) {
  if (/operator\s*[<>([-]/.test(name)) return name;
  let [kept, nesting] = ['', 0];
  for (let i = 0; i < name.length; i++) {
    // What follows no name is none of its arguments: Go's (*T), Rust's <T as U>, (anonymous namespace), _[k].
    const opens = '<(['.includes(name[i]) && (nesting > 0 || /[a-z\d>\]]/i.test(name[i - 1] ?? ''));
    if (opens) nesting++;
    else if (nesting === 0) kept += name[i];
    else if ('>)]'.includes(name[i])) nesting--;
  }
  return nesting === 0 ? kept.replace(/ const$/, '') : name;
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
