// Spins in a coroutine, whose stack has a root of its own.
#include <ucontext.h>

static ucontext_t outside, inside;
static char stack[1 << 16];

void spin(void) {
	for (volatile long i = 0; i < 60000000; i++) {}
}

void coroutine(void) { spin(); }

int main(void) {
	getcontext(&inside);
	inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack / 2};
	inside.uc_link = &outside;
	makecontext(&inside, coroutine, 0);
	return swapcontext(&outside, &inside);
}
