// Spends half a second of CPU time, or as many seconds as its argument says, below known functions.
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;

void leaf(int steps) {
  for (int i = 0; i < steps; i++) sink += i;
}

void parse(void) { leaf(100000); }

void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  else leaf(200000);
  for (int i = 0; i < 20000; i++) sink += i;
}

int main(int argc, char **argv) {
  double seconds = argc > 1 ? atof(argv[1]) : 0.5;
  while (clock() < seconds * CLOCKS_PER_SEC) {
    parse();
    descend(3);
  }
}
