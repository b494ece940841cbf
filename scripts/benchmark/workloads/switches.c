// Threads pass a token round a ring, from stacks of several depths, for a million context switches.
#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 8, SWITCHES = 1000000, DEPTHS = 16 };

static sem_t turns[THREADS];

__attribute__((noinline)) static void take_turn(long thread, int depth) {
	if (depth > 0) {
		take_turn(thread, depth - 1);
		__asm__ volatile(""); // keeps the call from becoming a jump
		return;
	}
	sem_wait(&turns[thread]);
	sem_post(&turns[(thread + 1) % THREADS]);
}

static void *run(void *thread) {
	for (int i = 0; i < SWITCHES / THREADS; i++) take_turn((long)thread, i % DEPTHS);
	return 0;
}

int main(void) {
	pthread_t threads[THREADS];
	for (long i = 0; i < THREADS; i++) sem_init(&turns[i], 0, i == 0);
	for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, run, (void *)i);
	for (long i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
}
