/* SPDX-License-Identifier: GPL-2.0 */
/* Summing profiles, and holding one to its size. */
#ifndef IBSPROF_PROFILE_MERGE_H
#define IBSPROF_PROFILE_MERGE_H

#include "profile/profile.h"

/* Copies rows between profiles, with the names that they use. */
struct translation;

/*
 * Adds @from's events, origin and notices to @to. @to then keeps only what both keep, so rows
 * that it already has may be more detailed than its keep says.
 */
struct translation *translation__begin(struct profile *to, const struct profile *from);
/* The same for some events only: @events has the bit of each one's number in @from. */
struct translation *translation__begin_events(struct profile *to, const struct profile *from,
					      u64 events);
/* Adds @sums under the equivalent of @key, which is one of @from's. */
void translation__add(struct translation *translation, const struct row_key *key,
		      const struct sums *sums);
void translation__end(struct translation *translation);

/* Adds all of @from, binaries matched by identity. The runs add up: reset them for windows. */
void profile__merge(struct profile *to, const struct profile *from);

/*
 * If the profile has outgrown max_bytes, shrinks it well below: the coldest rows lose their data
 * addresses, unless they show contention, and if need be their process and callers, then their
 * instruction, and last their name, to [overflow]. No total changes. Entries
 * are renumbered, so call it between batches.
 */
void profile__bound(struct profile *profile);

#endif
