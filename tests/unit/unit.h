/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka, with the headers that it needs first, and seeded random numbers. */
#ifndef IBSPROF_TESTS_UNIT_H
#define IBSPROF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include "base/table.h"

#define TEST(name) static void name(void **state UNUSED)

static inline u64 random__next(u64 *seed)
{
	++*seed;
	return hash__bytes(seed, sizeof(*seed), 0);
}

static inline u64 random__below(u64 *seed, u64 bound)
{
	return random__next(seed) % bound;
}

#endif
