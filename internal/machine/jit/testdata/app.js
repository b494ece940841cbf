// Spends half a second of CPU time in compiled code.
function hot(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 500000) hot(1e5);
console.error(process.pid);
