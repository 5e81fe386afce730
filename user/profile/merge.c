// SPDX-License-Identifier: GPL-2.0
/* Copying rows from one profile into another. */
#include "profile/merge.h"

#include <string.h>

/* Each map gives an entry's number in @to, plus 1, or 0 while no row has needed it. */
struct translation {
	struct profile *to;
	const struct profile *from;
	int events[MAX_EVENTS]; /* negative for one that is left out */
	u32 *functions, *locations, *contexts, *frames, *data;
};

static const char *common_text(struct profile *to, const char *ours, const char *theirs,
			       const char *otherwise)
{
	return profile__string(to, ours == profile__string(to, theirs) ? ours : otherwise);
}

static void merge_origin(struct profile *to, const struct origin *from)
{
	struct origin *origin = &to->origin;

	if (!to->nr_events) {
		profile__set_origin(to, from);
		return;
	}
	if (origin->filters != profile__string(to, from->filters))
		profile__notice(
			to,
			"The summed profiles were taken with different filters, so shares and ratios mix unlike samples.");
	if (origin->family != from->family || origin->model != from->model)
		origin->family = origin->model = origin->caps = 0;
	origin->host = common_text(to, origin->host, from->host, "several hosts");
	origin->kernel = common_text(to, origin->kernel, from->kernel, "several kernels");
	origin->cpu_name = common_text(to, origin->cpu_name, from->cpu_name, "several CPU models");
	origin->command = common_text(to, origin->command, from->command,
				      origin->command && from->command ? "several commands" : NULL);
	origin->filters = common_text(to, origin->filters, from->filters, "several filters");
	origin->nr_cpus = MAX(origin->nr_cpus, from->nr_cpus);
	origin->runs += from->runs;
	origin->modelled |= from->modelled;
	origin->start_ns = MIN(origin->start_ns, from->start_ns);
	origin->duration_ns += from->duration_ns;
}

struct translation *translation__begin_events(struct profile *to, const struct profile *from,
					      u64 events)
{
	struct translation *t = xcalloc(1, sizeof(*t));

	t->to = to;
	t->from = from;
	t->functions = xcalloc(from->functions.nr, sizeof(u32));
	t->locations = xcalloc(from->locations.nr, sizeof(u32));
	t->contexts = xcalloc(from->contexts.nr, sizeof(u32));
	t->frames = xcalloc(from->frames.nr, sizeof(u32));
	t->data = xcalloc(from->data.nr, sizeof(u32));
	to->keep &= from->keep;
	to->folded += from->folded;
	if (from->nr_events)
		merge_origin(to, &from->origin);
	for (u32 id = 0; id < from->nr_events; id++) {
		bool wanted = events >> id & 1;

		t->events[id] = wanted ? profile__add_event(to, &from->events[id]) : -1;
		if (wanted && t->events[id] < 0)
			profile__notice(
				to,
				"The samples of %s were left out: a profile holds at most %d events.",
				from->events[id].name, MAX_EVENTS);
	}
	array__for_each(notice, &from->notices)
		profile__notice(to, "%s", *notice);
	return t;
}

struct translation *translation__begin(struct profile *to, const struct profile *from)
{
	return translation__begin_events(to, from, UINT64_MAX);
}

void translation__end(struct translation *t)
{
	free(t->functions);
	free(t->locations);
	free(t->contexts);
	free(t->frames);
	free(t->data);
	free(t);
}

static u32 translate_dso(struct translation *t, u32 id)
{
	return profile__intern_dso(t->to, profile__dso(t->from, id));
}

static u32 translate_function(struct translation *t, u32 id)
{
	const struct function *from = profile__function(t->from, id);

	if (!t->functions[id]) {
		u32 ours = profile__intern_function(t->to, translate_dso(t, from->dso), from->start,
						    from->size, from->name);
		const struct listing *listing = profile__function(t->to, ours)->listing;

		if (from->listing && t->to->keep & KEEP_IP &&
		    (!listing || !listing->instructions.nr))
			profile__set_listing(t->to, ours, from->listing);
		t->functions[id] = ours + 1;
	}
	return t->functions[id] - 1;
}

static u32 translate_location(struct translation *t, u32 id)
{
	const struct location *from = profile__location(t->from, id);

	if (!t->locations[id]) {
		u32 ours = profile__intern_location(t->to, translate_function(t, from->function),
						    from->address);

		if (from->described)
			profile__describe_location(t->to, ours, from);
		t->locations[id] = ours + 1;
	}
	return t->locations[id] - 1;
}

static u32 translate_context(struct translation *t, u32 id)
{
	if (id <= CONTEXT_OVERFLOW)
		return id;
	if (!t->contexts[id])
		t->contexts[id] = profile__intern_context(t->to, profile__context(t->from, id)) + 1;
	return t->contexts[id] - 1;
}

static u32 translate_stack(struct translation *t, u32 id)
{
	u32 pending[MAX_STACK_DEPTH], depth = 0, stack;

	if (!(t->to->keep & KEEP_STACK))
		return STACK_NONE;
	for (; id != STACK_NONE && !t->frames[id] && depth < MAX_STACK_DEPTH;
	     id = profile__frame(t->from, id)->caller)
		pending[depth++] = id;
	stack = t->frames[id] ? t->frames[id] - 1 : STACK_NONE;
	while (depth--) {
		u32 location = profile__frame(t->from, pending[depth])->location;

		stack = profile__intern_frame(t->to, translate_location(t, location), stack);
		t->frames[pending[depth]] = stack + 1;
	}
	return stack;
}

static u32 translate_datum(struct translation *t, u32 id)
{
	if (!(t->to->keep & KEEP_DATA))
		return DATUM_NONE;
	if (id <= DATUM_OVERFLOW)
		return id;
	if (!t->data[id]) {
		struct datum datum = *profile__datum(t->from, id);

		datum.dso = translate_dso(t, datum.dso);
		t->data[id] = profile__intern_datum(t->to, &datum) + 1;
	}
	return t->data[id] - 1;
}

void translation__add(struct translation *t, const struct row_key *key, const struct sums *sums)
{
	struct row_key ours = { .outcome = key->outcome };

	if (t->events[key->event] < 0 || !sums->samples)
		return;
	ours.event = t->events[key->event];
	ours.location = translate_location(t, key->location);
	ours.context = translate_context(t, key->context);
	ours.stack = translate_stack(t, key->stack);
	ours.datum = translate_datum(t, key->datum);
	profile__add(t->to, &ours, sums);
}

void profile__merge(struct profile *to, const struct profile *from)
{
	struct translation *t = translation__begin(to, from);

	for (u32 id = 0; id < from->rows.nr; id++) {
		const struct row *row = profile__row(from, id);

		translation__add(t, &row->key, &row->sums);
	}
	translation__end(t);
}
