// Spends its time in two functions, whose names begin with NAME, in two processes unless given an argument.
#include <sys/wait.h>
#include <unistd.h>

#define JOIN(a, b) a##_##b
#define NAMED(a, b) JOIN(a, b)

static volatile unsigned long sink;

void NAMED(NAME, long)(void) {
	for (long i = 0; i < 40000000; i++) sink += i;
}

void NAMED(NAME, short)(void) {
	for (long i = 0; i < 20000000; i++) sink ^= i;
}

int main(int argc, char **argv) {
	pid_t child = argc > 1 ? 1 : fork();
	NAMED(NAME, long)();
	NAMED(NAME, short)();
	if (child != 0) wait(0);
	return 0;
}
