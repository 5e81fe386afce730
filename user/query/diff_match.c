// SPDX-License-Identifier: GPL-2.0
/* Finding the same row in every run: by name, since a rebuild moves every address. */
#include <ctype.h>
#include <string.h>
#include "query/diff.h"

struct binary_use {
	const char *name; /* the key, from the matcher's pool */
	u32 sides;
};

struct matcher {
	struct diff *diff;
	struct pool names;
	struct table binaries, rows;
	u64 *key;
};

/* The length of the compiler's suffix that starts at @at, such as ".isra.0", or 0. */
static size_t clone_suffix(const char *at)
{
	static const char *const kinds[] = { ".isra.",	   ".constprop.", ".part.",
					     ".lto_priv.", ".llvm.",	  ".__uniq." };
	static const char demangled[] = " [clone ";
	size_t start = strncmp(at, demangled, strlen(demangled)) ? 0 : strlen(demangled);

	for (size_t i = 0; at[start] == '.' && i < ARRAY_SIZE(kinds); i++) {
		size_t end = start + strlen(kinds[i]);

		if (strncmp(at + start, kinds[i], end - start) != 0 || !isdigit((u8)at[end]))
			continue;
		end += strspn(at + end, "0123456789");
		return end + (start && at[end] == ']');
	}
	return 0;
}

static const char *source_name(struct matcher *matcher, const char *symbol)
{
	char *name = xstrdup(symbol), *to = name;
	const char *pooled;

	while (*symbol) {
		size_t suffix = clone_suffix(symbol);

		if (suffix)
			symbol += suffix;
		else
			*to++ = *symbol++;
	}
	*to = '\0';
	pooled = pool__add(&matcher->names, name);
	free(name);
	return pooled;
}

static struct binary_use *binary_use(struct matcher *matcher, const char *name)
{
	name = pool__add(&matcher->names, name);
	return table__at(&matcher->binaries, table__intern(&matcher->binaries, &name, NULL));
}

static u64 key_of(struct matcher *matcher, const struct result *result, const struct group *group,
		  const struct field *dimension)
{
	struct row_key row = result__sample_key(result, group);
	struct label label;

	result__label(result, group, dimension, &label);
	if (!strcmp(dimension->name, "sym"))
		return (uintptr_t)source_name(matcher, label.text);
	if (!strcmp(dimension->name, "ip"))
		return profile__location(result->profile, row.location)->address -
		       profile__function_at(result->profile, row.location)->start;
	/* A binary that only one side has may be the other side's under a new name. */
	if (dimension->carried && !strcmp(dimension->name, "dso") &&
	    binary_use(matcher, label.text)->sides != PRESENT_IN_BOTH)
		return 0;
	return (uintptr_t)pool__add(&matcher->names, label.text);
}

static void add_parts(struct matcher *matcher, u32 run)
{
	struct diff *diff = matcher->diff;
	const struct result *result = diff->runs.items[run].result;

	for (size_t i = 0; i < result->nr_groups; i++) {
		const struct group *group = &result->groups[i];
		u64 *key = matcher->key;

		array__for_each(dimension, diff->dimensions)
			*key++ = key_of(matcher, result, group, dimension);
		*array__push(&diff->parts) =
			(struct diff_part){ table__intern(&matcher->rows, matcher->key, NULL), run,
					    group };
	}
}

static int by_row(const void *left, const void *right)
{
	const struct diff_part *a = left, *b = right;

	return COMPARE(a->row, b->row) ?: COMPARE(a->run, b->run) ?: COMPARE(a->group, b->group);
}

static const char *binary_of(const struct diff *diff, const struct diff_part *part)
{
	const struct result *result = diff->runs.items[part->run].result;
	u32 location = result__sample_key(result, part->group).location;

	return profile__dso(result->profile, profile__function_at(result->profile, location)->dso)
		->name;
}

static void note_renaming(struct diff *diff)
{
	if (!fields__find(diff->dimensions, "dso"))
		return;
	array__for_each(row, &diff->rows) {
		const char *old = binary_of(diff, row->parts);
		const char *new = binary_of(diff, &row->parts[row->nr_parts - 1]);

		if (strcmp(old, new) != 0) {
			diff__notice(
				diff,
				"Binaries that only one side has, such as %s and %s, are matched by their functions' names alone.",
				old, new);
			return;
		}
	}
}

static void gather_rows(struct diff *diff)
{
	array__sort(&diff->parts, by_row);
	array__for_each(part, &diff->parts) {
		struct diff_row *row;

		if (part->row == diff->rows.nr)
			array__push(&diff->rows)->parts = part;
		row = &diff->rows.items[part->row];
		row->nr_parts++;
		row->presence |= 1 << diff->runs.items[part->run].input->side;
	}
}

void diff__match_rows(struct diff *diff)
{
	size_t key_size = diff->dimensions->nr * sizeof(u64);
	struct matcher matcher = { .diff = diff, .key = xcalloc(1, key_size) };

	pool__init(&matcher.names);
	table__init(&matcher.binaries, sizeof(char *), sizeof(struct binary_use));
	table__init(&matcher.rows, key_size, key_size);
	array__for_each(run, &diff->runs) {
		const struct profile *profile = run->input->profile;

		for (u32 id = 0; id < profile->dsos.nr; id++)
			binary_use(&matcher, profile__dso(profile, id)->name)->sides |=
				1 << run->input->side;
	}
	for (u32 run = 0; run < diff->runs.nr; run++)
		add_parts(&matcher, run);
	gather_rows(diff);
	note_renaming(diff);
	table__exit(&matcher.rows);
	table__exit(&matcher.binaries);
	pool__exit(&matcher.names);
	free(matcher.key);
}
