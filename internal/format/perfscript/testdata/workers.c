// Two threads with awkward names, which spend their time in and out of the kernel.
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

// Both names are hexadecimal numbers too.
__attribute__((noinline)) static void add(int n) {
  for (int i = 0; i < n; i++) sink += i;
}

__attribute__((noinline)) static void face(void) {
  add(300);
  getppid();
}

static void *work(void *name) {
  pthread_setname_np(pthread_self(), name);
  struct timespec used = {0};
  while (used.tv_nsec < 50000000 && used.tv_sec == 0) {
    for (int i = 0; i < 100; i++) face();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
  return 0;
}

int main(void) {
  char *names[] = {"slab pool 7", "#io:rx 3.5: y"};
  for (int i = 0; i < 2; i++) {
    pthread_t thread;
    pthread_create(&thread, 0, work, names[i]);
    pthread_join(thread, 0);
  }
}
