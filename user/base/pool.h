/* SPDX-License-Identifier: GPL-2.0 */
/* A set of clean strings: equal text has one address, good until the pool's end. */
#ifndef IBSPROF_BASE_POOL_H
#define IBSPROF_BASE_POOL_H

#include "base/table.h"

/* A longer name is cut, and ends in "...". */
#define MAX_NAME_BYTES 65536

struct pool {
	struct table strings;
	u64 seed;
	size_t text_bytes;
};

void pool__init(struct pool *pool);
void pool__exit(struct pool *pool);
/* Cleans @text as text__clean() does. NULL gives NULL. */
const char *pool__add(struct pool *pool, const char *text);
size_t pool__bytes(const struct pool *pool);

#endif
