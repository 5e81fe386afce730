// SPDX-License-Identifier: GPL-2.0
/* three_to_one SECONDS: spends that much CPU time, three parts in heavy() to one in light(). */
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline, used))

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void work(long rounds)
{
	unsigned long value = sink;

	/* A chain of multiplications runs at one speed, however its loop is aligned. */
	while (rounds--)
		value = value * value * value + 1;
	sink = value;
}

static APART void heavy(long rounds)
{
	work(3 * rounds);
}

static APART void light(long rounds)
{
	work(rounds);
}

int main(int argc, char **argv)
{
	double ticks = (argc > 1 ? strtod(argv[1], NULL) : 1) * CLOCKS_PER_SEC;

	/* The rounds vary, so that no sampling period keeps step with them. */
	for (long turn = 0; (double)clock() < ticks; turn++) {
		long rounds = 20000 + turn * 7919 % 20000;

		heavy(rounds);
		light(rounds);
	}
	return 0;
}
