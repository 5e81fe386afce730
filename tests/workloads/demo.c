// SPDX-License-Identifier: GPL-2.0
/* Three ways to be slow, for make demo: demo [SECONDS] */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

/* The nodes and the numbers fill 128 MB each, more than one core's caches. */
enum {
	NODES = 1 << 21,
	NUMBERS = 1 << 24,
	COINS = 1 << 20
};

struct node {
	struct node *next;
	long value;
	char rest_of_line[48];
};

static struct node nodes[NODES];
static long numbers[NUMBERS];
static unsigned char coins[COINS];
static volatile long sink;

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

SEPARATE static void fill_arrays(void)
{
	uint64_t state = 1;

	/* This generator has a full period, so the nodes form one ring, in no order. */
	for (uint64_t i = 0; i < NODES; i++)
		nodes[i] =
			(struct node){ .next = &nodes[(i * 1664525 + 12345) % NODES], .value = 1 };
	for (long i = 0; i < NUMBERS; i++)
		numbers[i] = i;
	for (long i = 0; i < COINS; i++)
		coins[i] = next_random(&state) & 1;
}

/* Each load needs the one before it, so every miss costs its whole latency. */
SEPARATE static const struct node *chase_pointers(const struct node *node)
{
	long sum = 0;

	for (long i = 0; i < NODES / 8; i++) {
		node = node->next;
		sum += node->value;
	}
	sink = sum;
	return node;
}

/* As much memory, but in order, so the misses overlap. */
SEPARATE static void stream_array(void)
{
	long sum = 0;

	for (long i = 0; i < NUMBERS; i++)
		sum += numbers[i];
	sink = sum;
}

/* Little memory, and a branch that no predictor can learn. */
SEPARATE static void guess_branches(void)
{
	for (long i = 0; i < COINS; i++)
		if (coins[i])
			sink = i;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 3;
	const struct node *node = nodes;

	fill_arrays();
	for (double end = now() + seconds; now() < end;) {
		node = chase_pointers(node);
		stream_array();
		guess_branches();
	}
	return 0;
}
