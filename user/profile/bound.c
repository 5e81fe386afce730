// SPDX-License-Identifier: GPL-2.0
/* Holding a profile to its size, by giving up the detail of its coldest rows. */
#include "profile/merge.h"

#include <malloc.h>

#define ROWS_PER_RELEASE 65536
/* Of the limit, for each row or instruction that keeps its detail whatever its function's rank. */
#define BYTES_PER_HOT_SPOT 1024

enum loss {
	LOSE_ADDRESS,
	LOSE_NAME
};

/* Packed, since there are two for each row just when memory is at its peak. */
struct ranked {
	u64 heat;
	u32 row;
} __attribute__((packed));

/* A function of countless cold instructions must not crowd out the hot ones of the next. */
struct hot_spots {
	u64 least_samples;
	u64 *by_location;
};

static struct hot_spots find_hot_spots(const struct profile *profile)
{
	struct hot_spots hot = { 0, xcalloc(profile->locations.nr, sizeof(u64)) };

	for (u32 id = 0; id < profile->rows.nr; id++) {
		const struct row *row = profile__row(profile, id);

		hot.by_location[row->key.location] += row->sums.samples;
		hot.least_samples += row->sums.samples;
	}
	hot.least_samples = hot.least_samples / (profile->max_bytes / BYTES_PER_HOT_SPOT + 1) + 1;
	return hot;
}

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

static struct ranked *rank_rows(const struct profile *profile, const struct row *rows, u32 nr,
				enum loss loss)
{
	struct ranked *ranks = xcalloc(nr, sizeof(*ranks));
	struct table owners;

	table__init(&owners, sizeof(u64), 2 * sizeof(u64));
	for (u32 id = 0; id < nr; id++) {
		const struct row *row = &rows[id];
		bool precious = loss == LOSE_ADDRESS && shows_contention(row->key.outcome);

		ranks[id].row = owner_of(profile, row, loss, &owners);
		((u64 *)table__at(&owners, ranks[id].row))[1] += row->sums.samples
								 << (precious ? 16 : 0);
	}
	for (u32 id = 0; id < nr; id++) {
		u64 heat = ((u64 *)table__at(&owners, ranks[id].row))[1];
		u64 own = rows[id].sums.samples;

		if (rows[id].key.location == ID_OVERFLOW)
			heat = 0;
		ranks[id] = (struct ranked){ MIN(heat, 1ULL << 47) << 16 | MIN(own, 0xffff), id };
	}
	table__exit(&owners);
	qsort(ranks, nr, sizeof(*ranks), hottest_first);
	return ranks;
}

/* Takes @profile's rows, sorted in place so that the hottest is last. */
static struct row *take_rows(struct profile *profile, enum loss loss)
{
	u32 nr = profile->rows.nr;
	struct row *rows = table__take_entries(&profile->rows);
	struct ranked *ranks;

	/* Memory is about to peak, and holes in the heap are no use to arrays this large. */
	malloc_trim(0);
	ranks = rank_rows(profile, rows, nr, loss);
	for (u32 start = 0; start < nr; start++) {
		struct row first = rows[start];

		for (u32 at = start, from; (from = ranks[nr - 1 - at].row) != at; at = from) {
			rows[at] = from == start ? first : rows[from];
			ranks[nr - 1 - at].row = at;
		}
	}
	free(ranks);
	return rows;
}

static void lose_address(struct profile *profile, struct row *row)
{
	struct datum datum = *profile__datum(profile, row->key.datum);

	if (datum.address || datum.physical) {
		datum.address = datum.physical = datum.dso_address = 0;
		row->key.datum = profile__intern_datum(profile, &datum);
	}
}

static void lose_process(struct profile *profile, struct row *row)
{
	const struct context *whole = profile__context(profile, row->key.context);
	struct context context = *profile__context(profile, CONTEXT_UNKNOWN);

	context.comm = whole->comm;
	context.cgroup = whole->cgroup;
	row->key.context = table__intern(&profile->contexts, &context, NULL);
	row->key.stack = STACK_NONE;
}

static void lose_instruction(struct profile *profile, struct row *row)
{
	u32 function = profile__location(profile, row->key.location)->function;

	row->key.location = profile__intern_location(profile, function, 0);
}

static void lose_name(struct profile *profile, struct row *row)
{
	if (row->key.location != ID_OVERFLOW)
		profile->folded += row->sums.samples;
	row->key.location = ID_OVERFLOW;
	row->key.context = CONTEXT_OVERFLOW;
	row->key.stack = STACK_NONE;
	row->key.datum = profile->keep & KEEP_DATA ? DATUM_OVERFLOW : DATUM_NONE;
}

/* The last resort, since even rows without names can differ in very many ways. */
static void lose_outcome(struct row *row)
{
	if (row->key.outcome.known && !row->key.outcome.has_latency)
		row->sums.latency = 0;
	row->key.outcome.bits = 0;
}

/* A translation numbers its source's entries, so add the coarser ones before it begins. */
static void add_coarser_entries(struct profile *profile, enum loss loss)
{
	for (u32 id = 0; loss == LOSE_ADDRESS && id < profile->data.nr; id++)
		lose_address(profile, &(struct row){ .key.datum = id });
	for (u32 id = 0; loss == LOSE_NAME && id < profile->contexts.nr; id++)
		lose_process(profile, &(struct row){ .key.context = id });
	for (u32 id = 0; loss == LOSE_NAME && id < profile->functions.nr; id++)
		profile__intern_location(profile, id, 0);
}

/* The fuller the new profile is, the more a row gives up. Returns the keep bits that it lost. */
static u32 lose_detail(struct profile *profile, struct row *row, enum loss loss, size_t filled,
		       const struct hot_spots *hot)
{
	size_t eighth = profile->max_bytes / 8;
	struct row_key whole = row->key;

	if (loss == LOSE_ADDRESS) {
		if (filled > profile->max_bytes / 3)
			lose_address(profile, row);
		return 0;
	}
	if (filled > 5 * eighth)
		lose_outcome(row);
	if (filled > 4 * eighth) {
		lose_name(profile, row);
		return 0;
	}
	if (filled > 2 * eighth && row->sums.samples < hot->least_samples)
		lose_process(profile, row);
	if (filled > profile->max_bytes / 3 &&
	    hot->by_location[whole.location] < hot->least_samples)
		lose_instruction(profile, row);
	return (row->key.context != whole.context ? KEEP_PID : 0) |
	       (row->key.stack != whole.stack ? KEEP_STACK : 0) |
	       (row->key.location != whole.location ? KEEP_IP : 0);
}

static void notice_losses(struct profile *profile, u32 lost)
{
	static const char start[] =
		"The profile reached its size limit, so its colder samples lost their";

	if (lost & KEEP_PID)
		profile__notice(profile, "%s pid, thread and CPU.", start);
	if (lost & KEEP_STACK)
		profile__notice(profile, "%s callers.", start);
	if (lost & KEEP_IP)
		profile__notice(profile, "%s instruction.", start);
}

/* Copies the rows, hottest first. The old ones are freed as the new ones grow. */
static void rebuild(struct profile *profile, enum loss loss)
{
	u32 nr_rows = profile->rows.nr, lost = 0;
	struct hot_spots hot = find_hot_spots(profile);
	struct row *rows = take_rows(profile, loss);
	struct profile *smaller = profile__new(profile->keep), old;
	struct translation *translation;

	add_coarser_entries(profile, loss);
	translation = translation__begin(smaller, profile);
	while (nr_rows--) {
		struct row row = rows[nr_rows];

		lost |= lose_detail(profile, &row, loss, profile__bytes(smaller), &hot);
		translation__add(translation, &row.key, &row.sums);
		if (nr_rows % ROWS_PER_RELEASE == 0)
			rows = xreallocarray(rows, nr_rows, sizeof(*rows));
	}
	translation__end(translation);
	free(rows);
	free(hot.by_location);
	notice_losses(smaller, lost);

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
