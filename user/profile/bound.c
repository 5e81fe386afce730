// SPDX-License-Identifier: GPL-2.0
/* Holding a profile to its size, by giving up the detail of its coldest rows. */
#include "profile/merge.h"

#include <math.h>
#include "profile/ranking.h"

#define ROWS_PER_RELEASE 65536
/* Of the limit, for each row or instruction that keeps its detail whatever its function's rank. */
#define BYTES_PER_HOT_SPOT 1024
/* The most that a table's index takes for an entry. */
#define INDEX_BYTES 16

/* One pass over a profile's rows, hottest first, into a smaller profile. */
struct shrinking {
	struct profile *profile;
	enum row_owner by;
	/* For each entry, the one without the detail. */
	u32 *coarse_data, *coarse_contexts, *coarse_locations;
	/* A function of countless cold instructions must not crowd out the hot ones of the next. */
	u64 hot_spot_samples;
	/* How full the smaller profile may be while rows still keep each of these. */
	struct {
		size_t address, process, instruction, name, outcome;
	} room;
};

static u32 *coarsen_data(struct profile *profile)
{
	u32 nr = profile->data.nr, *coarse = xcalloc(nr, sizeof(*coarse));

	for (u32 id = 0; id < nr; id++) {
		struct datum datum = *profile__datum(profile, id);

		coarse[id] = id;
		if (!datum.address && !datum.physical)
			continue;
		datum.address = datum.physical = datum.dso_address = 0;
		coarse[id] = profile__intern_datum(profile, &datum);
	}
	return coarse;
}

static u32 *coarsen_contexts(struct profile *profile)
{
	u32 nr = profile->contexts.nr, *coarse = xcalloc(nr, sizeof(*coarse));

	for (u32 id = 0; id < nr; id++) {
		struct context context = *profile__context(profile, CONTEXT_UNKNOWN);

		context.comm = profile__context(profile, id)->comm;
		context.cgroup = profile__context(profile, id)->cgroup;
		coarse[id] = table__intern(&profile->contexts, &context, NULL);
	}
	return coarse;
}

/* Also finds how many samples make a hot spot. Such an instruction stands for itself. */
static void shrinking__coarsen_locations(struct shrinking *pass)
{
	struct profile *profile = pass->profile;
	u32 nr = profile->locations.nr, nr_functions = profile->functions.nr;
	u32 *whole_functions = xcalloc(nr_functions, sizeof(*whole_functions));
	u64 *samples = xcalloc(nr, sizeof(*samples)), all = 0;

	for (u32 id = 0; id < profile->rows.nr; id++) {
		const struct row *row = profile__row(profile, id);

		samples[row->key.location] += row->sums.samples;
		all += row->sums.samples;
	}
	pass->hot_spot_samples = all / (profile->max_bytes / BYTES_PER_HOT_SPOT + 1) + 1;
	for (u32 id = 0; id < nr_functions; id++)
		whole_functions[id] = profile__intern_location(profile, id, 0);
	pass->coarse_locations = xcalloc(nr, sizeof(*pass->coarse_locations));
	for (u32 id = 0; id < nr; id++) {
		u32 whole = whole_functions[profile__location(profile, id)->function];

		pass->coarse_locations[id] = samples[id] < pass->hot_spot_samples ? whole : id;
	}
	free(samples);
	free(whole_functions);
}

static void shrinking__lose_process(const struct shrinking *pass, struct row *row)
{
	if (row->sums.samples >= pass->hot_spot_samples)
		return;
	row->key.context = pass->coarse_contexts[row->key.context];
	row->key.stack = STACK_NONE;
}

/* About what it takes to keep every name and no detail. Rows are counted by a bit for each hash. */
static size_t shrinking__bytes_for_names(const struct shrinking *pass)
{
	const struct profile *profile = pass->profile;
	size_t nr_words = profile->rows.nr / 16 + 1, nr_bits = 64 * nr_words, nr_clear = nr_bits;
	u64 *seen = xcalloc(nr_words, sizeof(*seen));
	double nr_rows;

	for (u32 id = 0; id < profile->rows.nr; id++) {
		struct row row = *profile__row(profile, id);
		size_t bit;

		shrinking__lose_process(pass, &row);
		row.key.location = pass->coarse_locations[row.key.location];
		bit = hash__bytes(&row.key, sizeof(row.key), 0) % nr_bits;
		nr_clear -= !(seen[bit / 64] >> bit % 64 & 1);
		seen[bit / 64] |= 1ULL << bit % 64;
	}
	free(seen);
	nr_rows = (double)nr_bits * log((double)nr_bits / (double)nr_clear);
	return (size_t)nr_rows * (sizeof(struct row) + INDEX_BYTES) +
	       profile->functions.nr * (sizeof(struct location) + INDEX_BYTES) +
	       table__bytes(&profile->functions) + pool__bytes(&profile->strings);
}

/* Detail gets only what the names leave, or that of hot functions would cost cold ones theirs. */
static void shrinking__plan(struct shrinking *pass)
{
	size_t max_bytes = pass->profile->max_bytes, spare;

	if (pass->by == OWNER_CACHE_LINE) {
		pass->coarse_data = coarsen_data(pass->profile);
		pass->room.address = max_bytes / 3;
		return;
	}
	pass->coarse_contexts = coarsen_contexts(pass->profile);
	shrinking__coarsen_locations(pass);
	pass->room.outcome = max_bytes / 8 * 5;
	pass->room.name = max_bytes / 2;
	spare = pass->room.name - MIN(shrinking__bytes_for_names(pass), pass->room.name);
	pass->room.instruction = MIN(spare, max_bytes / 3);
	pass->room.process = pass->room.instruction / 4 * 3;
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

/* The fuller the new profile is, the more a row gives up. Returns the keep bits that it lost. */
static u32 shrinking__lose_detail(const struct shrinking *pass, struct row *row, size_t filled)
{
	struct row_key whole = row->key;

	if (pass->by == OWNER_CACHE_LINE) {
		if (filled > pass->room.address)
			row->key.datum = pass->coarse_data[row->key.datum];
		return 0;
	}
	if (filled > pass->room.outcome)
		lose_outcome(row);
	if (filled > pass->room.name) {
		lose_name(pass->profile, row);
		return 0;
	}
	if (filled > pass->room.process)
		shrinking__lose_process(pass, row);
	if (filled > pass->room.instruction)
		row->key.location = pass->coarse_locations[row->key.location];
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

/* The old rows are freed as the new ones grow. */
static void shrinking__copy_rows(const struct shrinking *pass, struct profile *smaller)
{
	u32 nr_rows = pass->profile->rows.nr, lost = 0;
	struct row *rows = profile__take_ranked_rows(pass->profile, pass->by);
	struct translation *translation = translation__begin(smaller, pass->profile);

	while (nr_rows--) {
		struct row row = rows[nr_rows];

		lost |= shrinking__lose_detail(pass, &row, profile__bytes(smaller));
		translation__add(translation, &row.key, &row.sums);
		if (nr_rows % ROWS_PER_RELEASE == 0)
			rows = xreallocarray(rows, nr_rows, sizeof(*rows));
	}
	translation__end(translation);
	free(rows);
	notice_losses(smaller, lost);
}

static void shrink(struct profile *profile, enum row_owner by)
{
	struct shrinking pass = { .profile = profile, .by = by };
	struct profile *smaller = profile__new(profile->keep), old;

	/* First, since it adds entries, and a translation numbers its source's when it begins. */
	shrinking__plan(&pass);
	shrinking__copy_rows(&pass, smaller);
	free(pass.coarse_data);
	free(pass.coarse_contexts);
	free(pass.coarse_locations);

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
		shrink(profile, OWNER_CACHE_LINE);
		profile__notice(
			profile,
			"There were too many data addresses to keep: cold, uncontended ones are counted by mapping and variable alone.");
		if (profile__bytes(profile) <= profile->max_bytes / 3 * 2)
			return;
	}
	shrink(profile, OWNER_FUNCTION);
}
