// The page's data, as data.go and subsample.go write it.

const data = JSON.parse(byId('data').textContent);

const KIND_NAMES = ['user', 'kernel', 'JIT', 'no symbol', 'process'];
const THREAD = 4;

// A frame's code is twice the index of its function, plus one if it is inlined. Function 0 is the root, "all".
const functions = data.functions.names.map((name, index) => ({
  index,
  name,
  object: data.functions.objectNames[data.functions.objects[index]],
  kind: data.functions.kinds[index],
  shade: data.functions.shades[index],
}));

function readTree({ nodes, threshold }, { sides, step }) {
  const stride = 2 + 2 * sides.length;
  const count = nodes.length / stride;
  const column = (Type, offset, scale) => {
    const values = new Type(count);
    for (let i = 0; i < count; i++) values[i] = nodes[i * stride + offset] * scale;
    return values;
  };
  const zeros = new Float64Array(count);
  const costs = bySide(side => {
    if (!sides.includes(side)) return { self: zeros, total: zeros };
    const offset = 2 + 2 * sides.indexOf(side);
    return { self: column(Float64Array, offset, step), total: column(Float64Array, offset + 1, step) };
  });
  return new Tree({ codes: column(Int32Array, 0, 1), depth: column(Int32Array, 1, 1), ...costs }, threshold);
}

// Reads the numbers of Go's encoding/binary from base64.
class NumberReader {
  at = 0;

  constructor(base64) { this.bytes = atob(base64); }

  unsigned() {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes.charCodeAt(this.at++);
      number += (byte & 127) * scale;
      if (!(byte >= 128)) return number;
    }
  }

  signed() {
    const zigzag = this.unsigned();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  float() {
    const bytes = Uint8Array.from({ length: 8 }, () => this.bytes.charCodeAt(this.at++));
    return new DataView(bytes.buffer).getFloat64(0, true);
  }
}

// The stacks that the rows of all events refer to.
const sampledStacks = once(() => {
  const { count, packed } = data.stacks;
  const numbers = new NumberReader(packed);
  const [parent, codes] = [new Int32Array(count), new Int32Array(count)];
  parent[0] = -1;
  for (let node = 1; node < count; node++) {
    parent[node] = node - numbers.unsigned();
    codes[node] = numbers.unsigned();
  }
  return new Stacks(parent, codes);
});

// The flags of a row.
const [IS_WAITING, IS_MERGED, IS_TIMED, HAS_LENGTH, HAS_WHOLE_COST, HAS_FLOAT_COST] = [1, 2, 4, 8, 16, 32];

// Returns an event's samples, or some that stand for them all, by column. Times are in nanoseconds.
function readRows({ count, tick, packed }) {
  const numbers = new NumberReader(packed);
  const [time, length, cost] = Array.from({ length: 3 }, () => new Float64Array(count));
  const [flags, thread, node] = [new Uint8Array(count), new Int32Array(count), new Int32Array(count)];
  let [ticks, lastCost, start, end] = [0, 0, 0, 0];
  for (let row = 0; row < count; row++) {
    flags[row] = numbers.unsigned();
    thread[row] = (thread[row - 1] ?? 0) + numbers.signed();
    node[row] = (node[row - 1] ?? 0) + numbers.signed();
    if (flags[row] & IS_TIMED) ticks += numbers.signed();
    if (flags[row] & HAS_LENGTH) length[row] = numbers.unsigned() * tick;
    if (flags[row] & HAS_WHOLE_COST) lastCost = numbers.unsigned();
    if (flags[row] & HAS_FLOAT_COST) lastCost = numbers.float();
    time[row] = ticks * tick;
    cost[row] = lastCost;
    start = Math.min(start, time[row]);
    end = Math.max(end, time[row] + (length[row] || tick));
  }
  const sides = ['value'];
  if (cost.some(amount => amount < 0)) sides.push('base');
  if (flags.some(bits => bits & IS_WAITING)) sides.push('waiting');
  return { count, tick, sides, flags, thread, node, time, length, cost, span: { start, end } };
}
