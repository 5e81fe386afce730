// SPDX-License-Identifier: GPL-2.0
/* Address spaces over time. */
#include "symbols/space.h"

#include <string.h>
#include "symbols/files.h"

struct space *space__share(struct space *space)
{
	if (space)
		space->users++;
	return space;
}

void space__release(struct space **space)
{
	struct space *released = *space;

	*space = NULL;
	if (!released || --released->users)
		return;
	array__for_each(mapping, &released->current)
		mapped_file__put(mapping->file);
	array__for_each(retired, &released->retired)
		mapped_file__put(retired->mapping.file);
	free(released->current.block);
	array__free(&released->retired);
	free(released);
}

/* Gives @space a new block with a copy of @nr @items in its middle. */
static void rehouse(struct space *space, const struct mapping *items, size_t nr)
{
	size_t room = nr / 4 + 4;
	struct mapping *block = xcalloc(nr + 2 * room, sizeof(*block));

	if (nr)
		memcpy(block + room, items, nr * sizeof(*block));
	free(space->current.block);
	space->current.block = block;
	space->current.items = block + room;
	space->current.nr = nr;
	space->current.capacity = nr + 2 * room;
}

static struct space *make_private(struct space **space)
{
	struct space *shared = *space, *copy;

	if (shared && shared->users == 1)
		return shared;
	copy = *space = xcalloc(1, sizeof(*copy));
	copy->users = 1;
	rehouse(copy, shared ? shared->current.items : NULL, shared ? shared->current.nr : 0);
	if (!shared)
		return copy;
	shared->users--;
	array__for_each(mapping, &shared->current)
		mapped_file__get(mapping->file);
	array__for_each(retired, &shared->retired) {
		*array__push(&copy->retired) = *retired;
		mapped_file__get(retired->mapping.file);
	}
	return copy;
}

size_t space__search(const struct space *space, u64 address)
{
	size_t low = 0, high = space->current.nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->current.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void forget_oldest(struct space *space, size_t nr)
{
	if (!nr)
		return;
	for (size_t i = 0; i < nr; i++)
		mapped_file__put(space->retired.items[i].mapping.file);
	space->retired.nr -= nr;
	memmove(space->retired.items, space->retired.items + nr,
		space->retired.nr * sizeof(struct retired_mapping));
}

static struct mapping part_of(const struct mapping *whole, u64 start, u64 end)
{
	struct mapping part = *whole;

	part.start = MAX(whole->start, start);
	part.end = MIN(whole->end, end);
	part.offset += part.start - whole->start;
	mapped_file__get(part.file);
	return part;
}

static void retire(struct space *space, const struct mapping *old, const struct mapping *successor,
		   u64 batch)
{
	if (!batch || old->since >= successor->since)
		return;
	if (space->retired.nr == MAX_RETIRED_MAPPINGS)
		forget_oldest(space, MAX_RETIRED_MAPPINGS / 2);
	*array__push(&space->retired) =
		(struct retired_mapping){ part_of(old, successor->start, successor->end),
					  successor->since, batch };
}

/* A heap that grows is reported whole each time. That is no history worth keeping. */
static bool only_extends(const struct space *space, const struct mapping *old,
			 const struct mapping *successor)
{
	if (old->file != successor->file || old->executable != successor->executable ||
	    old->shared != successor->shared)
		return false;
	if (old->file->kind != MAPPED_MEMORY &&
	    old->start - old->offset != successor->start - successor->offset)
		return false;
	return !space->retired.nr ||
	       space->retired.items[space->retired.nr - 1].until <= old->since;
}

/* Puts @parts in place of the mappings from @first to @end, moving the shorter side. */
static void splice(struct space *space, size_t first, size_t end, const struct mapping *parts,
		   size_t nr_parts)
{
	size_t following = space->current.nr - end;
	size_t before = space->current.items - space->current.block;
	ptrdiff_t growth = (ptrdiff_t)nr_parts - (ptrdiff_t)(end - first);
	struct mapping *items;

	if (MIN(before, space->current.capacity - before - space->current.nr) < nr_parts)
		rehouse(space, space->current.items, space->current.nr);
	items = space->current.items;
	for (size_t i = first; i < end; i++)
		mapped_file__put(items[i].file);
	if (growth && first < following)
		items = memmove(items - growth, items, first * sizeof(*items));
	else if (growth)
		memmove(items + end + growth, items + end, following * sizeof(*items));
	memcpy(items + first, parts, nr_parts * sizeof(*items));
	space->current.items = items;
	space->current.nr += growth;
}

void space__map(struct space **shared, const struct mapping *mapping, u64 batch)
{
	struct mapping parts[3], added = *mapping, *items;
	size_t first, end, nr_parts = 0;
	struct space *space;

	if (mapping->end <= mapping->start)
		return;
	space = make_private(shared);
	items = space->current.items;
	first = end = space__search(space, mapping->start);
	while (end < space->current.nr && items[end].start < mapping->end)
		end++;
	if (end == first + 1 && only_extends(space, &items[first], mapping))
		added.since = MIN(added.since, items[first].since);
	for (size_t i = first; i < end; i++)
		retire(space, &items[i], &added, batch);
	if (first < end && items[first].start < added.start)
		parts[nr_parts++] = part_of(&items[first], 0, added.start);
	if (added.file)
		parts[nr_parts++] = part_of(&added, 0, UINT64_MAX);
	if (first < end && items[end - 1].end > added.end)
		parts[nr_parts++] = part_of(&items[end - 1], added.end, UINT64_MAX);
	splice(space, first, end, parts, nr_parts);
}

void space__expire(struct space *space, u64 batch)
{
	size_t nr = 0;

	if (!space)
		return;
	while (nr < space->retired.nr && space->retired.items[nr].batch <= batch)
		nr++;
	forget_oldest(space, nr);
	if (!space->retired.nr)
		array__free(&space->retired);
}

bool space__shed(struct space **shared)
{
	struct space *space = *shared;
	size_t kept = 0;

	if (!space || space->current.nr < MAX_MAPPINGS)
		return false;
	space = make_private(shared);
	array__for_each(mapping, &space->current) {
		if (mapping->executable && mapping->file->kind != MAPPED_MEMORY &&
		    kept < MAX_MAPPINGS / 2)
			space->current.items[kept++] = *mapping;
		else
			mapped_file__put(mapping->file);
	}
	space->current.nr = kept;
	return true;
}

size_t space__size(const struct space *space)
{
	return space ? space->current.nr + space->retired.nr : 0;
}

static bool holds(const struct mapping *mapping, u64 address, u64 time)
{
	return address >= mapping->start && address < mapping->end && time >= mapping->since;
}

const struct mapping *space__find(const struct space *space, u64 address, u64 time)
{
	size_t at;

	if (!space)
		return NULL;
	at = space__search(space, address);
	if (at < space->current.nr && holds(&space->current.items[at], address, time))
		return &space->current.items[at];
	for (at = space->retired.nr; at-- && time < space->retired.items[at].until;) {
		if (holds(&space->retired.items[at].mapping, address, time))
			return &space->retired.items[at].mapping;
	}
	return NULL;
}
