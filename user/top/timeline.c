// SPDX-License-Identifier: GPL-2.0
/* Keeping intervals, and summing them. */
#include "top/timeline.h"

#include <string.h>
#include "profile/merge.h"
#include "top/thinning.h"

#define BASE_BYTES (16UL << 20)
#define BYTES_PER_CPU (512UL << 10)
#define MAX_BYTES (96UL << 20)
#define ROWS_BETWEEN_THINNINGS 8192

struct profile *profile__without_rows(const struct profile *model, u32 keep)
{
	struct profile *profile = profile__new(keep);

	translation__end(translation__begin(profile, model));
	profile->max_bytes = MIN(BASE_BYTES + BYTES_PER_CPU * model->origin.nr_cpus, MAX_BYTES);
	return profile;
}

void timeline__init(struct timeline *timeline, const struct profile *model, u64 interval_ns,
		    bool sums_rows)
{
	*timeline = (struct timeline){
		.capacity = MAX(MIN(howmany(RECENT_NS, interval_ns), MAX_INTERVALS), TREND_LENGTH),
		.sums_rows = sums_rows,
	};
	timeline__clear(timeline, model);
}

static void interval__release(struct interval *interval)
{
	if (atomic_fetch_sub(&interval->users, 1) > 1)
		return;
	profile__free(interval->profile);
	free(interval);
}

void timeline__exit(struct timeline *timeline)
{
	while (timeline->nr)
		interval__release(timeline->intervals[--timeline->nr]);
	profile__free(timeline->total);
	timeline->total = NULL;
}

void timeline__clear(struct timeline *timeline, const struct profile *model)
{
	timeline__exit(timeline);
	timeline->total = profile__without_rows(model, model->keep);
	timeline->total->origin.start_ns = clock__read(CLOCK_REALTIME);
	timeline->thinned_rows = 0;
	timeline->losses = 0;
	memset(timeline->overflowed, 0, sizeof(timeline->overflowed));
}

static void timeline__add_to_total(struct timeline *timeline, const struct profile *profile)
{
	struct profile *total = timeline->total;
	u32 enough = timeline->thinned_rows + timeline->thinned_rows / 2 + ROWS_BETWEEN_THINNINGS;
	size_t max_bytes = total->max_bytes;

	if (timeline->sums_rows)
		profile__merge(total, profile);
	else
		translation__end(translation__begin(total, profile));
	total->origin.runs = 1;
	if (total->rows.nr <= enough && profile__bytes(total) <= max_bytes)
		return;
	timeline->losses |= profile__thin(&timeline->total);
	total = timeline->total;
	/* With some room to spare, or the next interval would thin it again. */
	total->max_bytes -= max_bytes / 8;
	profile__bound(total);
	total->max_bytes = max_bytes;
	timeline->thinned_rows = total->rows.nr;
}

void timeline__add(struct timeline *timeline, struct profile *profile, u64 cpu_ns)
{
	struct interval *interval = xcalloc(1, sizeof(*interval));

	*interval = (struct interval){ 1, ++timeline->newest, cpu_ns, profile };
	if (timeline->nr == timeline->capacity)
		interval__release(timeline->intervals[--timeline->nr]);
	memmove(timeline->intervals + 1, timeline->intervals,
		timeline->nr++ * sizeof(*timeline->intervals));
	timeline->intervals[0] = interval;
	timeline__add_to_total(timeline, profile);
	for (u32 id = 0; id < profile->rows.nr; id++) {
		const struct row *row = profile__row(profile, id);

		if (row->key.location == ID_OVERFLOW)
			timeline->overflowed[row->key.event] += row->sums.samples;
	}
}

void timeline__copy(struct timeline *copy, const struct timeline *timeline, bool with_rows,
		    u32 keep)
{
	timeline__exit(copy);
	*copy = *timeline;
	for (size_t i = 0; i < copy->nr; i++)
		atomic_fetch_add(&copy->intervals[i]->users, 1);
	copy->total = with_rows ? profile__new(keep) : profile__without_rows(timeline->total, keep);
	if (with_rows)
		profile__merge(copy->total, timeline->total);
}

struct profile *timeline__sum(const struct timeline *timeline, enum span span, u32 keep)
{
	struct profile *sum = profile__new(keep);

	if (span == SPAN_ALL || !timeline->nr) {
		profile__merge(sum, timeline->total);
		profile__notice_thinning(sum, timeline->losses);
		return sum;
	}
	for (size_t i = 0; i < (span == SPAN_INTERVAL ? 1 : timeline->nr); i++) {
		const struct profile *older = timeline->intervals[i]->profile;

		if (i && sum->origin.duration_ns + older->origin.duration_ns / 2 > RECENT_NS)
			break;
		profile__merge(sum, older);
	}
	sum->origin.runs = 1;
	return sum;
}
