/* Needs no C library, so it builds for any target. */
extern int first(int), second(int);

static inline int square(int x) { return first(x) * x + (x >> 3); }

int sum(int n) {
	int total = 0;
	while (n-- > 0)
		total += square(second(n));
	return total;
}
