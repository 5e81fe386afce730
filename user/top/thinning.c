// SPDX-License-Identifier: GPL-2.0
/* Merging the rows of ended processes and of cold instructions. */
#include "top/thinning.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include "profile/merge.h"

/* An ended process keeps its pid if it has one sample in so many. */
#define NOTABLE_PROCESS 200
/* Of the profile's limit, for each row that keeps its address: the rest is for function totals. */
#define BYTES_PER_PRECISE_ROW 512
#define NR_MAGNITUDES 64

/* For each context, the one to count it under: without the pid if it is a small, ended process. */
static u32 *merge_ended_processes(struct profile *profile)
{
	u32 nr_contexts = profile->contexts.nr, *merged = xcalloc(nr_contexts, sizeof(*merged));
	u64 *samples = xcalloc(nr_contexts, sizeof(*samples)), all = 0;

	for (u32 id = 0; id < profile->rows.nr; id++) {
		const struct row *row = profile__row(profile, id);

		samples[row->key.context] += row->sums.samples;
		all += row->sums.samples;
	}
	for (u32 id = 0; id < nr_contexts; id++) {
		struct context context = *profile__context(profile, id);

		merged[id] = id;
		if (context.pid <= 0 || samples[id] >= all / NOTABLE_PROCESS ||
		    !kill(context.pid, 0) || errno != ESRCH)
			continue;
		context.pid = context.tid = NO_NUMBER;
		merged[id] = profile__intern_context(profile, &context);
	}
	free(samples);
	return merged;
}

static int magnitude_of(u64 samples)
{
	return NR_MAGNITUDES - 1 - __builtin_clzll(samples | 1);
}

/* The lowest power of two of samples at which the instructions' rows all fit. */
static int least_precise_magnitude(const struct profile *profile, const u64 *samples)
{
	size_t rows[NR_MAGNITUDES] = { 0 }, kept = 0;
	int magnitude = NR_MAGNITUDES;

	for (u32 id = 0; id < profile->rows.nr; id++) {
		u32 location = profile__row(profile, id)->key.location;

		rows[magnitude_of(samples[location])] +=
			!!profile__location(profile, location)->address;
	}
	while (magnitude &&
	       (kept += rows[magnitude - 1]) <= profile->max_bytes / BYTES_PER_PRECISE_ROW)
		magnitude--;
	return magnitude;
}

/* For each location, the one to count it under: its function's address 0 if it is cold. */
static u32 *merge_cold_instructions(struct profile *profile)
{
	u32 nr_locations = profile->locations.nr, *merged = xcalloc(nr_locations, sizeof(*merged));
	u64 *samples = xcalloc(nr_locations, sizeof(*samples));
	int least;

	for (u32 id = 0; id < profile->rows.nr; id++)
		samples[profile__row(profile, id)->key.location] +=
			profile__row(profile, id)->sums.samples;
	least = least_precise_magnitude(profile, samples);
	for (u32 id = 0; id < nr_locations; id++) {
		u32 function = profile__location(profile, id)->function;
		bool cold = magnitude_of(samples[id]) < least;

		merged[id] = cold ? profile__intern_location(profile, function, 0) : id;
	}
	free(samples);
	return merged;
}

u32 profile__thin(struct profile **profile)
{
	struct profile *old = *profile, *thinner = profile__new(old->keep);
	u32 *contexts = merge_ended_processes(old), *locations = merge_cold_instructions(old);
	struct translation *translation = translation__begin(thinner, old);
	u32 losses = 0;

	for (u32 id = 0; id < old->rows.nr; id++) {
		const struct row *row = profile__row(old, id);
		struct row_key key = row->key;

		key.context = contexts[key.context];
		key.location = locations[key.location];
		losses |= (key.context != row->key.context ? LOST_PIDS : 0) |
			  (key.location != row->key.location ? LOST_ADDRESSES : 0);
		translation__add(translation, &key, &row->sums);
	}
	translation__end(translation);
	free(contexts);
	free(locations);
	thinner->max_bytes = old->max_bytes;
	profile__free(old);
	*profile = thinner;
	/* Or the holes that the old tables leave would add up over hours. */
	malloc_trim(0);
	return losses;
}

void profile__notice_thinning(struct profile *profile, u32 losses)
{
	if (losses & LOST_PIDS && profile->keep & (KEEP_PID | KEEP_TID))
		profile__notice(
			profile,
			"Small processes that have ended are counted by command, without their pids.");
	if (losses & LOST_ADDRESSES && profile->keep & KEEP_IP)
		profile__notice(
			profile,
			"Older samples of the coldest instructions count for their function alone.");
}
