volatile int sink;
__attribute__((noinline)) void put(int x) { sink = x; }
int walk(int n) {
	for (int i = 0; i < n; i++) {
		if (sink & 1) { put(i); put(n); } else if (sink == 8) return 3;
	}
	put(0);
	return n;
}
