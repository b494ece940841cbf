// Keeps two threads and two processes busy, one of them after an exec.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned long sink;

#define BUSY(name)                                    \
	void *name(void *unused) {                        \
		for (int i = 0; i < 20000000; i++) sink += i; \
		return unused;                                \
	}

BUSY(in_main)
BUSY(in_thread)
BUSY(in_child)
BUSY(after_exec)

int main(int argc, char **argv) {
	if (argc > 1) return after_exec(NULL) != NULL;
	if (fork() == 0) {
		in_child(NULL);
		execl(argv[0], argv[0], "again", NULL);
		abort();
	}
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	in_main(NULL);
	pthread_join(thread, NULL);
	wait(NULL);
}
