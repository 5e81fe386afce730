// SPDX-License-Identifier: GPL-2.0
/* A diff for programs: JSON and CSV. */
#include "output/diff.h"

#include "output/csv.h"
#include "output/json.h"

static const struct {
	const char *name;
	size_t offset;
} figures[] = {
	{ "old", offsetof(struct comparison, values[SIDE_OLD]) },
	{ "new", offsetof(struct comparison, values[SIDE_NEW]) },
	{ "change", offsetof(struct comparison, change) },
	{ "low", offsetof(struct comparison, low) },
	{ "high", offsetof(struct comparison, high) },
	{ "change_pct", offsetof(struct comparison, change_pct) },
	{ "low_pct", offsetof(struct comparison, low_pct) },
	{ "high_pct", offsetof(struct comparison, high_pct) },
};

static double figure(const struct comparison *comparison, size_t index)
{
	return *(const double *)((const char *)comparison + figures[index].offset);
}

const char *verdict__name(enum verdict verdict)
{
	return verdict == VERDICT_UP ? "up" : verdict == VERDICT_DOWN ? "down" : "unclear";
}

const char *presence__name(enum presence presence)
{
	return presence == PRESENT_IN_OLD ? "vanished" :
	       presence == PRESENT_IN_NEW ? "new" :
					    "both";
}

const char *diff_basis__name(enum diff_basis basis)
{
	return basis == BASIS_RUN ? "run" : basis == BASIS_UNIT ? "unit" : "second";
}

static json_t *row_json(const struct diff *diff, const struct diff_row *row)
{
	json_t *object = json_object();
	struct label label;

	for (size_t i = 0; row != &diff->total && i < diff->dimensions->nr; i++) {
		diff__label(diff, row, i, &label);
		json__set(object, diff->dimensions->items[i].name, json__label(&label));
	}
	json__set(object, "presence", json__text(presence__name(row->presence)));
	json__set(object, "old_samples", json__count(row->samples[SIDE_OLD]));
	json__set(object, "new_samples", json__count(row->samples[SIDE_NEW]));
	for (size_t m = 0; m < diff->measures.nr; m++) {
		const struct comparison *comparison = &row->comparisons[m];
		json_t *measure = json_object();

		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			json__set(measure, figures[i].name, json__real(figure(comparison, i)));
		json__set(measure, "verdict", json__text(verdict__name(comparison->verdict)));
		json__set(object, diff->measures.items[m].name, measure);
	}
	if (diff->request->has_limit)
		json__set(object, "above_limit", json_boolean(row->above_limit));
	return object;
}

static json_t *side_json(const struct diff *diff, enum side side)
{
	json_t *object = json_object(), *files = json_array();

	array__for_each(run, &diff->runs) {
		char *name = text__clean(run->input->name);

		if (run->input->side == side)
			json__append(files, json__text(name));
		free(name);
	}
	json__set(object, "files", files);
	json__set(object, "samples", json__count(diff->sides[side].samples));
	json__set(object, "seconds", json__real((double)diff->sides[side].duration_ns / 1e9));
	return object;
}

static void print_json(const struct diff *diff, const struct presentation *how)
{
	json_t *object = json_object(), *measures = json_array(), *rows = json_array();

	array__for_each(measure, &diff->measures)
		json__append(measures, json__text(measure->name));
	for (size_t i = 0; i < diff->nr_shown; i++)
		json__append(rows, row_json(diff, &diff->rows.items[i]));
	json__set(object, "event", json__text(diff->event->name));
	json__set(object, "period_unit", json__text(diff->event->unit));
	json__set(object, "per", json__text(diff_basis__name(diff->basis)));
	json__set(object, "measures", measures);
	json__set(object, "comparisons", json__count(diff->nr_tests));
	json__set(object, "notices", json__words(&diff->notices));
	json__set(object, "old", side_json(diff, SIDE_OLD));
	json__set(object, "new", side_json(diff, SIDE_NEW));
	json__set(object, "total", row_json(diff, &diff->total));
	json__set(object, "rows", rows);
	json__print(object, how);
}

static void print_csv_line(struct csv *csv, const struct diff *diff, const struct diff_row *row,
			   size_t measure)
{
	struct label label;

	for (size_t i = 0; i < diff->dimensions->nr; i++) {
		diff__label(diff, row, i, &label);
		csv__label(csv, &label);
	}
	csv__text(csv, presence__name(row->presence));
	csv__number(csv, row->samples[SIDE_OLD]);
	csv__number(csv, row->samples[SIDE_NEW]);
	csv__text(csv, diff->measures.items[measure].name);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		csv__number(csv, figure(&row->comparisons[measure], i));
	csv__text(csv, verdict__name(row->comparisons[measure].verdict));
	csv__end_line(csv);
}

static void print_csv(const struct diff *diff, FILE *out)
{
	static const char *const leading[] = { "presence", "old_samples", "new_samples",
					       "measure" };
	struct csv csv = { .out = out };

	csv__names(&csv, diff->dimensions);
	for (size_t i = 0; i < ARRAY_SIZE(leading); i++)
		csv__text(&csv, leading[i]);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		csv__text(&csv, figures[i].name);
	csv__text(&csv, "verdict");
	csv__end_line(&csv);
	for (size_t i = 0; i < diff->nr_shown && !ferror(out); i++) {
		for (size_t m = 0; m < diff->measures.nr; m++)
			print_csv_line(&csv, diff, &diff->rows.items[i], m);
	}
}

void diff__print(const struct diff *diff, const struct presentation *how)
{
	if (how->format == FORMAT_JSON)
		print_json(diff, how);
	else if (how->format == FORMAT_CSV)
		print_csv(diff, how->out);
	else
		diff__print_text(diff, how);
	fflush(how->out);
	if (how->format != FORMAT_JSON)
		notices__print(&diff->notices);
	if (diff->nr_above_limit)
		fprintf(stderr, "ibsprof: %zu row%s rose by more than %g%%%s.\n",
			diff->nr_above_limit, diff->nr_above_limit == 1 ? "" : "s",
			diff->request->limit_pct,
			diff->total.above_limit ? ", counting the total" : "");
}
