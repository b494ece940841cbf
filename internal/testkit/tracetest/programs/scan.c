// Counts the kinds of token in made-up text. The common paths are the ones that
// the compiler takes for rare, so a profile has something to teach it.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

int weigh(unsigned token);
static unsigned state = 1;
static volatile unsigned kinds[8];

static inline unsigned mix(unsigned x) {
	x ^= x << 13;
	x ^= x >> 17;
	return x ^ (x << 5);
}

static inline unsigned next(void) { return state = mix(state); }

// weigh.c has a function of this name too.
static APART void note(unsigned kind) {
	if (__builtin_expect(kind < 7, 0))
		kinds[kind]++;
	else
		kinds[7] += 2;
}

APART void fail(unsigned token) { fprintf(stderr, "bad token %u\n", token); }

static APART int twice(int x) { return 2 * x; }
static APART int thrice(int x) { return 3 * x; }
int (*volatile scales[])(int) = {twice, twice, twice, thrice};

APART int take(unsigned token) {
	if (token == 12345) {
		fail(token);
		return -1;
	}
	if (__builtin_expect(token % 16 != 0, 0))
		note(token % 8);
	switch (token >> 8 & 7) {
	case 0: kinds[0] += 3; break;
	case 1: kinds[1] ^= token; break;
	case 2: return weigh(token);
	case 3: kinds[2] -= kinds[3]; break;
	case 4: note(4); break;
	}
	return scales[token >> 12 & 3](token & 15) + 1;
}

int take_alias(unsigned) __attribute__((alias("take")));

APART int depth(unsigned n) {
	if (n < 2)
		return kinds[n];
	return depth(n - 1) ^ depth(n / 3) * 3;
}

int main(int argc, char **argv) {
	int rounds = argc > 1 ? atoi(argv[1]) : 120, sum = 0;
	for (int i = 0; i < rounds; i++) {
		unsigned token = next();
		if (token == 54321)
			fail(token);
		sum += take(token);
	}
	printf("%d\n", sum + depth(6));
	return 0;
}
