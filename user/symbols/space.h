/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An address space with a short memory: counts arrive after the events of their interval, so what
 * a mapping replaced is kept for a while. Spaces are shared until one of their users changes them.
 * NULL is an empty space.
 */
#ifndef IBSPROF_SYMBOLS_SPACE_H
#define IBSPROF_SYMBOLS_SPACE_H

#include "base/alloc.h"

/* Twice the kernel's usual limit. No event reports munmap(), so dead mappings can pile up. */
#define MAX_MAPPINGS 131072
#define MAX_RETIRED_MAPPINGS 4096

struct mapped_file;

struct mapping {
	u64 start, end, offset;
	u64 since;
	struct mapped_file *file;
	bool executable, shared;
};

struct retired_mapping {
	struct mapping mapping;
	u64 until, batch;
};

struct space {
	u32 users;
	/* Sorted, free of overlaps, and with room at both ends: mmap() hands out falling addresses. */
	struct {
		struct mapping *items, *block;
		size_t nr, capacity;
	} current;
	ARRAY(struct retired_mapping) retired;
};

struct space *space__share(struct space *space);
void space__release(struct space **space);

/*
 * Puts @mapping in place of whatever is in its range or, if it has no file, empties the range.
 * What it replaces is remembered until @batch expires; not at all if @batch is 0.
 */
void space__map(struct space **shared, const struct mapping *mapping, u64 batch);
/* Forgets what was replaced in @batch or earlier. */
void space__expire(struct space *space, u64 batch);
/* If the space is full, drops all but the code of files and returns true. */
bool space__shed(struct space **shared);

/* How many mappings it holds, past ones included. */
size_t space__size(const struct space *space);
const struct mapping *space__find(const struct space *space, u64 address, u64 time);
/* The index of the first current mapping that ends above @address. */
size_t space__search(const struct space *space, u64 address);

#endif
