/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the candidate that a misspelt word most likely meant. */
#ifndef IBSPROF_BASE_SUGGESTION_H
#define IBSPROF_BASE_SUGGESTION_H

#include "base/types.h"

/* Start with { .word = ... }. */
struct suggestion {
	const char *word;
	const char *best; /* NULL if nothing is near */
	size_t distance;
};

void suggestion__offer(struct suggestion *suggestion, const char *candidate);

#endif
