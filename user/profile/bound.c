// SPDX-License-Identifier: GPL-2.0
/* Holding a profile to its size, by giving up the detail of its coldest rows. */
#include "profile/merge.h"

enum loss {
	LOSE_ADDRESS,
	LOSE_NAME
};

struct ranked {
	u64 heat;
	u32 row;
};

static int hottest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->heat, a->heat) ?: COMPARE(a->row, b->row);
}

static bool shows_contention(union outcome outcome)
{
	return outcome.locked || outcome.snoop != SNOOP_NONE || outcome.mem == MEM_NEAR_CACHE ||
	       outcome.mem == MEM_FAR_CACHE;
}

/* Rows are ranked by their cache line or their function, so that each stays or goes whole. */
static u32 owner_of(const struct profile *profile, const struct row *row, enum loss loss,
		    struct table *owners)
{
	const struct datum *datum = profile__datum(profile, row->key.datum);
	u64 key = (datum->physical ?: datum->address) / 64;

	if (loss == LOSE_NAME)
		key = profile__location(profile, row->key.location)->function;
	return table__intern(owners, &key, NULL);
}

static struct ranked *rank_rows(const struct profile *profile, enum loss loss)
{
	struct ranked *ranks = xcalloc(profile->rows.nr, sizeof(*ranks));
	struct table owners;

	table__init(&owners, sizeof(u64), 2 * sizeof(u64));
	for (u32 id = 0; id < profile->rows.nr; id++) {
		const struct row *row = profile__row(profile, id);
		bool precious = loss == LOSE_ADDRESS && shows_contention(row->key.outcome);

		ranks[id].row = owner_of(profile, row, loss, &owners);
		((u64 *)table__at(&owners, ranks[id].row))[1] += row->sums.samples
								 << (precious ? 16 : 0);
	}
	for (u32 id = 0; id < profile->rows.nr; id++) {
		u64 heat = ((u64 *)table__at(&owners, ranks[id].row))[1];
		u64 own = profile__row(profile, id)->sums.samples;

		if (profile__row(profile, id)->key.location == ID_OVERFLOW)
			heat = 0;
		ranks[id] = (struct ranked){ MIN(heat, 1ULL << 47) << 16 | MIN(own, 0xffff), id };
	}
	table__exit(&owners);
	qsort(ranks, profile->rows.nr, sizeof(*ranks), hottest_first);
	return ranks;
}

static void lose_detail(struct profile *profile, struct row *row, enum loss loss)
{
	struct datum datum = *profile__datum(profile, row->key.datum);

	if (loss == LOSE_NAME) {
		if (row->key.location != ID_OVERFLOW)
			profile->folded += row->sums.samples;
		row->key.location = ID_OVERFLOW;
		row->key.context = CONTEXT_OVERFLOW;
		row->key.stack = STACK_NONE;
		row->key.datum = profile->keep & KEEP_DATA ? DATUM_OVERFLOW : DATUM_NONE;
	} else if (datum.address || datum.physical) {
		datum.address = datum.physical = datum.dso_address = 0;
		row->key.datum = profile__intern_datum(profile, &datum);
	}
}

/* The last resort, since even rows without names can differ in very many ways. */
static void lose_outcome(struct row *row)
{
	if (row->key.outcome.known && !row->key.outcome.has_latency)
		row->sums.latency = 0;
	row->key.outcome.bits = 0;
}

/* Copies rows, hottest first, whole while they fit in a third of the limit. */
static void rebuild(struct profile *profile, enum loss loss)
{
	struct ranked *ranks = rank_rows(profile, loss);
	struct profile *smaller = profile__new(profile->keep), old;
	struct translation *translation;
	bool full = false;

	/* The translation numbers @profile's data, so add those without an address beforehand. */
	for (u32 id = 0; loss == LOSE_ADDRESS && id < profile->rows.nr; id++) {
		struct row copy = *profile__row(profile, id);

		lose_detail(profile, &copy, loss);
	}
	translation = translation__begin(smaller, profile);
	for (u32 rank = 0; rank < profile->rows.nr; rank++) {
		struct row row = *profile__row(profile, ranks[rank].row);

		full = full || profile__bytes(smaller) > profile->max_bytes / 3;
		if (full)
			lose_detail(profile, &row, loss);
		if (loss == LOSE_NAME && profile__bytes(smaller) > profile->max_bytes / 2)
			lose_outcome(&row);
		translation__add(translation, &row.key, &row.sums);
	}
	translation__end(translation);
	free(ranks);

	smaller->max_bytes = profile->max_bytes;
	smaller->folded = profile->folded;
	old = *profile;
	*profile = *smaller;
	*smaller = old;
	profile__free(smaller);
}

void profile__bound(struct profile *profile)
{
	if (profile__bytes(profile) <= profile->max_bytes)
		return;
	if (profile->keep & KEEP_DATA_ADDRESS) {
		rebuild(profile, LOSE_ADDRESS);
		profile__notice(
			profile,
			"There were too many data addresses to keep: cold, uncontended ones are counted by mapping and variable alone.");
		if (profile__bytes(profile) <= profile->max_bytes / 3 * 2)
			return;
	}
	rebuild(profile, LOSE_NAME);
}
