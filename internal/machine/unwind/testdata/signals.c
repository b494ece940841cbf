// Spends its time in a signal handler, partly in the kernel, under a large frame.
#include <signal.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 4)
    for (int i = 0; i < 1000; i++) sink++;
}

__attribute__((noinline)) void handler(int signal) { spin(); }

__attribute__((noinline)) void roomy(void) {
  volatile char room[6000];
  for (unsigned i = 0; i < sizeof room; i++) room[i] = 0;
  raise(SIGUSR1);
  sink += room[0];
}

int main(void) {
  signal(SIGUSR1, handler);
  roomy();
  return 0;
}
