// The other half of scan.c.
static volatile unsigned seen[4];

static __attribute__((noinline)) void note(unsigned kind) {
	if (__builtin_expect(kind != 3, 0)) {
		seen[kind] += 5;
		seen[3]--;
	} else {
		seen[0] *= 3;
	}
}

int weigh(unsigned token) {
	int weight = 0;
	note(token & 3);
	for (unsigned i = 0; i < (token & 15); i++)
		weight += seen[i & 3] & 7;
	return weight;
}
