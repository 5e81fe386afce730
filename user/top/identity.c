// SPDX-License-Identifier: GPL-2.0
/* Hashing what a row is called. */
#include "top/identity.h"

#include <string.h>

static u64 hash_text(const char *text, u64 seed)
{
	return hash__bytes(text, strlen(text) + 1, seed);
}

bool keys__have(const struct keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->nr; i++) {
		if (!strcmp(keys->columns[i]->name, name))
			return true;
	}
	return false;
}

u64 function__identify(const struct profile *profile, u32 function)
{
	const struct function *at = profile__function(profile, function);

	return hash_text(at->name, hash_text(profile__dso(profile, at->dso)->identity, at->start));
}

u32 function__copy(struct profile *to, const struct profile *from, u32 function)
{
	const struct function *at = profile__function(from, function);

	return profile__intern_function(to, profile__intern_dso(to, profile__dso(from, at->dso)),
					at->start, at->size, at->name);
}

/* Code goes by its binary too, since equal names and addresses occur in several. */
static u64 identify_value(const struct column *column, const struct profile *profile,
			  const struct row_key *row)
{
	const struct location *location = profile__location(profile, row->location);
	const struct function *function = profile__function(profile, location->function);
	struct label label;

	if (!strcmp(column->name, "sym"))
		return function__identify(profile, location->function);
	if (!strcmp(column->name, "ip"))
		return function__identify(profile, location->function) + location->address;
	if (!strcmp(column->name, "dso"))
		return hash_text(profile__dso(profile, function->dso)->identity, 0);
	if (!strcmp(column->name, "pid"))
		return profile__context(profile, row->context)->pid;
	column__label(column, profile, row, &label);
	return hash_text(label.text, 0);
}

u64 keys__identify(const struct keys *keys, const struct profile *profile,
		   const struct row_key *row)
{
	u64 values[MAX_KEYS] = { 0 };

	for (size_t i = 0; i < keys->nr; i++)
		values[i] = identify_value(keys->columns[i], profile, row);
	return hash__bytes(values, keys->nr * sizeof(*values), 0);
}

u64 keys__identify_group(const struct keys *keys, const struct result *result,
			 const struct group *group)
{
	struct row_key row = result__sample_key(result, group);

	return keys__identify(keys, result->profile, &row);
}
