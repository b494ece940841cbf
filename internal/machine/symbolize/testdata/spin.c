#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef SEED
#define SEED 1
#endif

static inline __attribute__((always_inline)) unsigned mix(unsigned x) {
	return (x ^ x >> 7) * 2654435761u + SEED;
}

__attribute__((noinline)) static unsigned churn(unsigned x, int rounds) {
	while (rounds-- > 0)
		x = mix(x);
	return x;
}

__attribute__((noinline)) unsigned exported(const char *text) {
	return churn(strlen(text), 100000 + atoi(text)) + 1;
}

extern unsigned __exported(const char *) __attribute__((alias("exported")));
extern unsigned exported_but_weak(const char *) __attribute__((weak, alias("exported")));

int main(int argc, char **argv) {
	unsigned sum = 0;
	while (clock() < CLOCKS_PER_SEC / 5)
		sum += exported(argv[argc - 1]);
	return puts(sum ? "done" : "zero") < 0;
}
