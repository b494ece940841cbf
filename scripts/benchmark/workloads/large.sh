#!/bin/sh -e
# Builds $1, a C program of at least 100 MB: one hot function beside copies of a large unit with its debug information.
out=$(realpath -m "$1")
cd "$SCRATCH"
cat > hot.c <<END
__attribute__((noinline)) unsigned hot(unsigned x) {
	for (unsigned i = 0; i < 500000000; i++)
		x = x * 31 % 1009 + i;
	return x;
}
int main(int argc, char **argv) { return hot(argc) == 1; }
END
for i in $(seq 3000); do
	echo "int cold$i(int a, int b) { int sum = 0; for (int i = a; i < b; i++) sum += i * $i % (a + 7); return sum; }"
done > cold.c
gcc -g -c cold.c
copies=0
while [ "$(stat -c %s "$out" 2>/dev/null || echo 0)" -lt 100000000 ]; do
	for _ in $(seq 60); do
		copies=$((copies + 1))
		objcopy --prefix-symbols="unit${copies}_" cold.o "copy$copies.o"
	done
	gcc -O1 -g -o "$out" hot.c copy*.o
done
