// Costs in words, scaled as the text formats scale them.

const NANOSECONDS_PER = new Map([['nanoseconds', 1], ['microseconds', 1e3], ['milliseconds', 1e6], ['seconds', 1e9]]);
const TIME_SCALES = [[1e9, ' s'], [1e6, ' ms'], [1e3, ' µs'], [1, ' ns']];
const BYTE_SCALES = [[2 ** 40, ' TiB'], [2 ** 30, ' GiB'], [2 ** 20, ' MiB'], [2 ** 10, ' KiB'], [1, ' B']];
const COUNT_SCALES = [[1e12, ' T'], [1e9, ' G'], [1e6, ' M'], [1, '']];
const withCommas = new Intl.NumberFormat('en').format;

// Rounds as Go does for the text formats. toFixed differs only at an exact tie, which it always rounds up.
function fixed(number, decimals) {
  const isTie = (number * 2 ** (decimals + 1)) % 2 === 1;
  const below = Math.floor(number * 10 ** decimals);
  return (isTie && below % 2 === 0 ? below / 10 ** decimals : number).toFixed(decimals);
}

// Three decimals, or three digits of a number below 1, without the zeros at the end.
function plainNumber(number) {
  const decimals = number > 0 && number < 1 ? Math.min(2 - Math.floor(Math.log10(number)), 100) : 3;
  const [whole, fraction] = fixed(number, decimals).split('.');
  return `${withCommas(whole)}.${fraction}`.replace(/\.?0*$/, '');
}

// Under `brief`, a number of things does not say of what.
function amount(graph, value, brief = false) {
  if (value < 0) return '−' + amount(graph, -value, brief);
  let [scales, noun] = [COUNT_SCALES, graph.unit === 'count' ? graph.event : graph.unit];
  if (NANOSECONDS_PER.has(graph.unit)) {
    [scales, noun, value] = [TIME_SCALES, '', value * NANOSECONDS_PER.get(graph.unit)];
  } else if (graph.unit === 'bytes') {
    [scales, noun] = [BYTE_SCALES, ''];
  } else if (noun === 'samples' && value === 1) {
    noun = 'sample';
  }
  const [size, suffix] = scales.find(([size]) => value >= size) ?? scales.at(-1);
  const number = size === 1 ? plainNumber(value) : fixed(value / size, 2);
  return value === 0 ? '0' : number + suffix + (noun && !brief ? ' ' + noun : '');
}

const percent = (part, whole) => fixed(whole > 0 ? 100 * part / whole : 0, 2) + '%';
const counted = (n, noun) => `${withCommas(n)} ${noun}${n === 1 ? '' : 's'}`;
const netOf = cost => cost.value - cost.base;
const sizeOf = cost => cost.value + cost.base;
const withSign = (number, text) => (number > 0 ? '+' : number < 0 ? '−' : '') + text;
const trendOf = cost => (netOf(cost) > 0 ? 'grew' : netOf(cost) < 0 ? 'shrank' : '');
const changeOf = (graph, cost, brief) => withSign(netOf(cost), amount(graph, Math.abs(netOf(cost)), brief));
const baseAndNew = (graph, cost, brief) => `${amount(graph, cost.base, true)} → ${amount(graph, cost.value, brief)}`;

function relativeChange(cost) {
  if (cost.base === 0) return cost.value > 0 ? 'new' : percent(0, 1);
  if (cost.value === 0) return 'vanished';
  if (cost.value >= 10 * cost.base) return '×' + withCommas(Math.round(cost.value / cost.base));
  return withSign(netOf(cost), percent(Math.abs(netOf(cost)), cost.base));
}

// The cells that state a cost in full.
function figureCells(graph, cost) {
  const cell = (text, className = '') => element('span', className, text);
  const share = percent(sizeOf(cost), sizeOf(shown.profile.total));
  switch (graph.mode) {
    case 'compared':
      if (sizeOf(cost) === 0) return [cell('0')];
      return [
        cell(baseAndNew(graph, cost)),
        element('b', trendOf(cost), changeOf(graph, cost, true)),
        cell(relativeChange(cost), trendOf(cost)),
      ];
    case 'signed':
      return [element('b', trendOf(cost), changeOf(graph, cost)), cell(share)];
    default:
      return [cell(amount(graph, cost.value)), element('b', '', share)];
  }
}

// The two short lines that state a cost in the table.
function figureLines(graph, cost) {
  const lines = (first, second) => [first, element('div', 'muted', second)];
  const share = percent(sizeOf(cost), sizeOf(shown.profile.total));
  if (graph.mode === 'plain') return lines(element('div', '', share), amount(graph, cost.value, true));
  const change = element('div', trendOf(cost), changeOf(graph, cost, true));
  if (graph.mode === 'signed') return lines(change, share);
  if (netOf(cost) !== 0) change.append(element('span', 'relative', relativeChange(cost)));
  return lines(change, sizeOf(cost) > 0 ? baseAndNew(graph, cost, true) : '\u00a0');
}
