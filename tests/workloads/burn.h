/* SPDX-License-Identifier: GPL-2.0 */
/* Functions that do nothing but use CPU time, so that a profile must find them by name. */
#ifndef IBSPROF_TESTS_BURN_H
#define IBSPROF_TESTS_BURN_H

#include <time.h>

static inline long burn_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Uses that much of this thread's CPU time, however busy the machine is. */
#define BURN(milliseconds)                                                              \
	for (long until = burn_clock() + 1000L * (milliseconds); burn_clock() < until;) \
		for (int turn = 0; turn < 100000; turn++)                               \
	__asm__ volatile("")

#define BURNER(name)                                       \
	__attribute__((noipa)) void name(int milliseconds) \
	{                                                  \
		BURN(milliseconds);                        \
	}

#endif
