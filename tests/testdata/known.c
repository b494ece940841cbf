// Threads that sleep, spin and contend. Each prints its name, its life and the part of that off the CPU.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 10, MILLISECOND = 1000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t taken, passed;

static long long now(clockid_t clock) {
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void spin(long long length) {
	for (long long end = now(CLOCK_MONOTONIC) + length; now(CLOCK_MONOTONIC) < end;)
		for (volatile int i = 0; i < 2000; i++) {}
}

static void sleeper(void) { usleep(40000); }

static void spinner(void) {
	spin(20 * MILLISECOND);
	usleep(20000);
}

// The C library has no frame pointers, so a call chain skips the function that calls it.
static void unlock(void) { pthread_mutex_unlock(&lock); }

static void hold_lock(void) {
	pthread_mutex_lock(&lock);
	sem_post(&taken);
	usleep(40000);
	unlock();
	sem_wait(&passed);
}

static void want_lock(void) {
	sem_wait(&taken);
	pthread_mutex_lock(&lock);
	unlock();
	sem_post(&passed);
}

struct task {
	const char *name;
	void (*round)(void);
	pthread_t thread;
	long long life, running;
};

static void *run(void *argument) {
	struct task *task = argument;
	long long start = now(CLOCK_MONOTONIC), ran = now(CLOCK_THREAD_CPUTIME_ID);
	pthread_setname_np(pthread_self(), task->name);
	for (int i = 0; i < ROUNDS; i++) task->round();
	task->running = now(CLOCK_THREAD_CPUTIME_ID) - ran;
	task->life = now(CLOCK_MONOTONIC) - start;
	return NULL;
}

int main(void) {
	struct task tasks[] = {{"sleeper", sleeper}, {"spinner", spinner}, {"holder", hold_lock}, {"waiter", want_lock}};
	sem_init(&taken, 0, 0);
	sem_init(&passed, 0, 0);
	for (int i = 0; i < 4; i++) pthread_create(&tasks[i].thread, NULL, run, &tasks[i]);
	for (int i = 0; i < 4; i++) pthread_join(tasks[i].thread, NULL);
	for (int i = 0; i < 4; i++) printf("%s %lld %lld\n", tasks[i].name, tasks[i].life, tasks[i].life - tasks[i].running);
}
