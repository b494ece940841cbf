// A shop whose worker is slow though it uses little CPU. docs/waiting.md finds out why.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { ORDERS = 60 };

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static long stock = ORDERS;
static atomic_bool working = 1;

static void parse_order(void) {
	for (volatile int i = 0; i < 300000; i++) {}
}

static void take_from_stock(void) {
	pthread_mutex_lock(&stock_lock);
	stock--;
	pthread_mutex_unlock(&stock_lock);
}

static void *serve_orders(void *unused) {
	pthread_setname_np(pthread_self(), "worker");
	for (int i = 0; i < ORDERS; i++) {
		usleep(1000); // until the next order comes
		parse_order();
		take_from_stock();
	}
	working = 0;
	return unused;
}

static void write_audit_log(void) {
	pthread_mutex_lock(&stock_lock);
	usleep(20000); // a slow disk
	pthread_mutex_unlock(&stock_lock);
}

int main(void) {
	pthread_t worker;
	pthread_create(&worker, NULL, serve_orders, NULL);
	while (working) {
		write_audit_log();
		usleep(2000);
	}
	pthread_join(worker, NULL);
}
