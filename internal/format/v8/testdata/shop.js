// Computes, waits and keeps memory. Its arguments are the rounds, and the work of tax() in each.
const [rounds, taxWork] = process.argv.slice(2).map(Number);
globalThis.kept = [];

function price(n) {
  let x = 1;
  for (let i = 0; i < n * 1e5; i++) x = (x * 31 + i) % 1000003;
  return x;
}

function tax(n) {
  let x = 1;
  for (let i = 0; i < n * 1e5; i++) x = (x * 37 + i) % 1000033;
  return x;
}

function round(left) {
  globalThis.kept.push(new Array(1e4).fill(price(8) + tax(taxWork)));
  if (left > 1) setTimeout(round, 2, left - 1);
}

round(rounds);
