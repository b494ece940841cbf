// Has an inlined call, a real one, recursion, and a call into the C library's vector code.
#include <string.h>

static char text[1 << 16];

static inline unsigned rotate(unsigned x) {
	return (x << 5 | x >> 27) / (x % 7 + 1);
}

__attribute__((noinline)) unsigned mix(unsigned x, int depth) {
	if (depth > 0)
		x += mix(x + 1, depth - 1);
	return x * 31 % 1009;
}

__attribute__((noinline)) unsigned checksum(unsigned sum) {
	for (int i = 0; i < 2000; i++) {
		sum += rotate(sum + i);
		sum ^= mix(sum, 2);
	}
	return sum;
}

int main(void) {
	char *volatile start = memset(text, 'a', sizeof text - 1);
	unsigned sum = 0;
	for (int i = 0; i < 2500; i++) {
		sum += checksum(sum);
		for (int j = 0; j < 30; j++)
			sum += strlen(start);
	}
	return sum == 1;
}
