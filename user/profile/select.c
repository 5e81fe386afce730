// SPDX-License-Identifier: GPL-2.0
/* Selecting rows by process, CPU, mode and event. */
#include "profile/select.h"

#include "profile/merge.h"

u32 selection__needs(const struct selection *selection)
{
	return (selection->pids->nr ? KEEP_PID : 0) | (selection->cpus->nr ? KEEP_CPU : 0);
}

static bool selects(const struct selection *selection, const struct profile *profile,
		    const struct row_key *row)
{
	const struct context *context = profile__context(profile, row->context);
	u32 dso = profile__function_at(profile, row->location)->dso;

	return (!selection->pids->nr || numbers__contain(selection->pids, context->pid)) &&
	       (!selection->cpus->nr || numbers__contain(selection->cpus, context->cpu)) &&
	       (!selection->mode || selection->mode == profile__dso(profile, dso)->mode);
}

void profile__select(struct profile **profile, const struct selection *selection)
{
	struct profile *all = *profile, *selected;
	struct translation *translation;

	if (!selection->mode && !selection__needs(selection))
		return;
	selected = profile__new(all->keep);
	translation = translation__begin(selected, all);
	for (u32 id = 0; id < all->rows.nr; id++) {
		const struct row *row = profile__row(all, id);

		if (selects(selection, all, &row->key))
			translation__add(translation, &row->key, &row->sums);
		else
			selected->events[row->key.event].filtered += row->sums.samples;
	}
	translation__end(translation);
	profile__free(all);
	*profile = selected;
}

void profile__select_events(struct profile **profile, u64 events)
{
	struct profile *all = *profile, *selected = profile__new(all->keep);
	struct translation *translation = translation__begin_events(selected, all, events);

	for (u32 id = 0; id < all->rows.nr; id++) {
		const struct row *row = profile__row(all, id);

		translation__add(translation, &row->key, &row->sums);
	}
	translation__end(translation);
	profile__free(all);
	*profile = selected;
}
