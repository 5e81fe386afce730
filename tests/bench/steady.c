// SPDX-License-Identifier: GPL-2.0
/*
 * usage: steady SECONDS
 * Runs two functions, 3 to 1, on every CPU, and prints the share of that time in which it made
 * progress. It knows its own undisturbed speed, because most steps fall between two interrupts.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

#define ROUNDS_PER_STEP 1000 /* a few microseconds */
#define STEPS_PER_BLOCK 256  /* too short for the clock speed to change much */

struct worker {
	pthread_t thread;
	double seconds, progress;
};

/* A chain of multiplications runs at the same speed whatever the core's other thread does. */
static inline __attribute__((always_inline)) void multiply(int rounds)
{
	unsigned long value = 3;

	while (rounds--) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
}

static __attribute__((noinline)) void larger(void)
{
	multiply(3 * ROUNDS_PER_STEP);
}

static __attribute__((noinline)) void smaller(void)
{
	multiply(ROUNDS_PER_STEP);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns the ticks that it would have taken undisturbed. */
static unsigned long run_block(void)
{
	unsigned long before = __rdtsc(), fastest = -1UL;

	for (int step = 0; step < STEPS_PER_BLOCK; step++) {
		unsigned long after;

		larger();
		smaller();
		after = __rdtsc();
		fastest = after - before < fastest ? after - before : fastest;
		before = after;
	}
	return fastest * STEPS_PER_BLOCK;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	unsigned long start = __rdtsc(), useful = 0;

	for (double end = now() + worker->seconds; now() < end;)
		useful += run_block();
	worker->progress = (double)useful / (double)(__rdtsc() - start);
	return NULL;
}

static int start_on(struct worker *worker, int cpu)
{
	pthread_attr_t attributes;
	cpu_set_t own;
	int err;

	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(own), &own);
	err = pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	return err;
}

int main(int argc, char **argv)
{
	struct worker workers[CPU_SETSIZE];
	double progress = 0;
	cpu_set_t allowed;
	int nr = 0;

	if (argc != 2 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return 2;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		workers[nr].seconds = strtod(argv[1], NULL);
		if (CPU_ISSET(cpu, &allowed) && start_on(&workers[nr++], cpu))
			return 1;
	}
	for (int i = 0; i < nr; i++) {
		pthread_join(workers[i].thread, NULL);
		progress += workers[i].progress / nr;
	}
	printf("%f\n", progress);
	return 0;
}
