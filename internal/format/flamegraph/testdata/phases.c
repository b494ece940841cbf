// Spends a quarter of a second in one function, and then as long in another.
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) void compress(void) {
	for (unsigned i = 0; i < 200000; i++)
		sink += i;
}

__attribute__((noinline)) void encrypt(void) {
	for (unsigned i = 0; i < 200000; i++)
		sink ^= i;
}

static void repeat(void (*work)(void)) {
	struct timespec start, now;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do {
		work();
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while ((now.tv_sec - start.tv_sec) * 1e9 + (now.tv_nsec - start.tv_nsec) < 250e6);
}

int main(void) {
	repeat(compress);
	repeat(encrypt);
}
