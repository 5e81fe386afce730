// SPDX-License-Identifier: GPL-2.0
/* A diff for people: one table per measure. */
#include <math.h>
#include <string.h>
#include "output/diff.h"
#include "output/grid.h"

#define DIMENSION_DROP_RANK 2

static bool is_period(const struct field *measure)
{
	return !measure->breakdown &&
	       (measure->column->numerator == SUM_PERIOD ||
		measure->column->numerator == SUM_SAMPLES) &&
	       field__is_sum(measure);
}

static bool is_time(const struct diff *diff, const struct field *measure)
{
	return is_period(measure) && !strcmp(diff->event->unit, "ns");
}

/* Three digits: an estimate is never better than that. */
static struct short_text amount_text(double value, bool time)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	static const char *const times[] = { " ns", " us", " ms", " s", NULL };
	const char *const *unit = time ? times : prefixes;
	struct short_text out = { "-" };

	for (; value >= 999.5 && unit[1]; unit++)
		value /= 1000;
	if (value < 1)
		snprintf(out.text, sizeof(out.text), "%.3g%s", value, value ? *unit : "");
	else if (!isnan(value))
		snprintf(out.text, sizeof(out.text), "%.*f%s", (value < 9.995) + (value < 99.95),
			 value, *unit);
	return out;
}

static struct short_text percent_text(double percent)
{
	struct short_text out = { "?" };

	if (percent >= 900 && isfinite(percent))
		snprintf(out.text, sizeof(out.text), "x%.30s",
			 amount_text(1 + percent / 100, false).text);
	else if (isfinite(percent))
		snprintf(out.text, sizeof(out.text), "%+.*f%%", fabs(percent) < 99.95, percent);
	return out;
}

static void add_figures(struct grid *grid, const struct diff_row *row,
			const struct comparison *comparison, bool time)
{
	static const enum style styles[] = { STYLE_DIM, STYLE_HOT, STYLE_GOOD };
	enum style style = styles[comparison->verdict];
	bool relative = !isnan(comparison->change_pct);
	char *interval = xasprintf("%s to %s", percent_text(comparison->low_pct).text,
				   percent_text(comparison->high_pct).text);

	grid__add_cell(grid, amount_text(comparison->values[SIDE_OLD], time).text, STYLE_PLAIN);
	grid__add_cell(grid, amount_text(comparison->values[SIDE_NEW], time).text, STYLE_PLAIN);
	if (row->presence != PRESENT_IN_BOTH)
		grid__add_cell(grid, presence__name(row->presence), style);
	else if (relative)
		grid__add_cell(grid, percent_text(comparison->change_pct).text, style);
	else
		grid__add_cell(grid, comparison->change > 0 ? "from 0" : "-", style);
	grid__add_cell(grid, relative ? interval : "-", STYLE_DIM);
	grid__add_cell(grid, verdict__name(comparison->verdict), style);
	free(interval);
}

typedef ARRAY(size_t) index_list;

/* Returns the dimensions that got a column, names last. */
static index_list add_columns(struct grid *grid, const struct diff *diff)
{
	index_list shown = { 0 };

	grid__add_column(grid, (struct grid_column){ .heading = "Old", .drop_rank = 1 });
	grid__add_column(grid, (struct grid_column){ .heading = "New" });
	grid__add_column(grid, (struct grid_column){ .heading = "Change" });
	grid__add_column(grid, (struct grid_column){ .heading = "Interval", .drop_rank = 1 });
	grid__add_column(grid, (struct grid_column){ .heading = "Verdict", .left = true });
	for (int names = 0; names <= 1; names++) {
		array__for_each(field, diff->dimensions) {
			if (field->column->is_name != names ||
			    (field->carried && !strcmp(field->name, "mode")))
				continue;
			*array__push(&shown) = field - diff->dimensions->items;
			grid__add_column(
				grid,
				(struct grid_column){
					.heading = field->heading,
					.left = true,
					.flexible = names,
					.drop_rank = field->drop_rank ? DIMENSION_DROP_RANK : 0 });
		}
	}
	return shown;
}

static void print_title(const struct diff *diff, const struct field *measure,
			const struct presentation *how)
{
	const char *per = diff_basis__name(diff->basis);
	char *title;

	if (is_period(measure))
		title = xasprintf("%s: estimated %s per %s", measure->name,
				  is_time(diff, measure) ? "CPU time" : diff->event->unit, per);
	else if (field__is_sum(measure))
		title = xasprintf("%s, times the period, per %s", measure->name, per);
	else
		title = xstrdup(measure->name);
	fputc('\n', how->out);
	style__print(how->out, how->colour, STYLE_BOLD, title);
	fputc('\n', how->out);
	free(title);
}

static void print_table(const struct diff *diff, size_t measure, const struct presentation *how)
{
	bool time = is_time(diff, &diff->measures.items[measure]);
	struct grid grid = { 0 };
	index_list shown = add_columns(&grid, diff);
	struct label label;

	add_figures(&grid, &diff->total, &diff->total.comparisons[measure], time);
	array__for_each(dimension, &shown)
		grid__add_cell(&grid, dimension == shown.items ? "[total]" : "", STYLE_BOLD);
	for (size_t i = 0; i < diff->nr_shown; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		const double *values = row->comparisons[measure].values;

		if (measure && !(values[SIDE_OLD] > 0) && !(values[SIDE_NEW] > 0))
			continue;
		add_figures(&grid, row, &row->comparisons[measure], time);
		array__for_each(dimension, &shown) {
			diff__label(diff, row, *dimension, &label);
			grid__add_cell(&grid, label.text,
				       diff->dimensions->items[*dimension].drop_rank ? STYLE_DIM :
										       STYLE_PLAIN);
		}
	}
	print_title(diff, &diff->measures.items[measure], how);
	grid__print(&grid, how->out, how->width, how->colour);
	grid__exit(&grid);
	array__free(&shown);
}

static char *describe_side(const struct diff_side *side)
{
	return xasprintf("%zu run%s, %s, %s sample%s", side->nr_runs, side->nr_runs == 1 ? "" : "s",
			 text__duration(side->duration_ns).text, text__grouped(side->samples).text,
			 side->samples == 1 ? "" : "s");
}

void diff__print_text(const struct diff *diff, const struct presentation *how)
{
	char *old = describe_side(&diff->sides[SIDE_OLD]);
	char *new = describe_side(&diff->sides[SIDE_NEW]), *line;
	size_t changed = 0, hidden = diff->rows.nr - diff->nr_shown;

	array__for_each(row, &diff->rows)
		changed += row->changed;
	line = xasprintf("%s. Old: %s. New: %s.", diff->event->name, old, new);
	text__print_wrapped(how->out, line, 0, how->width);
	free(line);
	line = xasprintf(
		"%s of %s row%s changed by more than chance. Intervals are 95%% for all rows at once.",
		changed ? text__grouped(changed).text : "None", text__grouped(diff->rows.nr).text,
		diff->rows.nr == 1 ? "" : "s");
	text__print_wrapped(how->out, line, 0, how->width);
	for (size_t measure = 0; measure < diff->measures.nr; measure++)
		print_table(diff, measure, how);
	if (hidden)
		fprintf(how->out, "%s more row%s; -n 0 shows all.\n", text__grouped(hidden).text,
			hidden == 1 ? "" : "s");
	free(line);
	free(new);
	free(old);
}
