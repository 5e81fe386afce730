// SPDX-License-Identifier: GPL-2.0
/*
 * usage: sharing threads|processes FILE...
 * Each file of records is injected by a thread or process of its own, on alternating CPUs.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include "inject.h"

/* Fixed, so that a test can aim records at them. */
#define ANONYMOUS ((void *)0x500000000000)
#define SHARED ((void *)0x600000000000)
#define MAPPING_SIZE (1L << 32)

struct stats {
	long hits;
	long misses;
} __attribute__((aligned(64)));

struct stats stats;
long total __attribute__((aligned(64)));

__attribute__((noinline)) static void count_hit(void)
{
	__atomic_fetch_add(&stats.hits, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void count_miss(void)
{
	__atomic_fetch_add(&stats.misses, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void count_all(void)
{
	__atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
}

static void *inject_from(void *path)
{
	count_hit();
	count_miss();
	count_all();
	inject_file(path);
	return NULL;
}

static void map(void *address, int flags)
{
	if (mmap(address, MAPPING_SIZE, PROT_READ | PROT_WRITE,
		 flags | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != address)
		err(1, "mmap");
}

int main(int argc, char **argv)
{
	map(ANONYMOUS, MAP_PRIVATE);
	map(SHARED, MAP_SHARED);
	for (int i = 2; i < argc; i++) {
		pthread_t thread;
		int status = 0;
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(i % 2, &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus))
			err(1, "sched_setaffinity");
		if (!strcmp(argv[1], "threads"))
			status = pthread_create(&thread, NULL, inject_from, argv[i]) ||
				 pthread_join(thread, NULL);
		else if (!fork())
			_exit(inject_from(argv[i]) != NULL);
		else
			wait(&status);
		if (status)
			return 1;
	}
	return 0;
}
