/* SPDX-License-Identifier: GPL-2.0 */
/* A source's filters, applied afterwards to a profile that was read from a file. */
#ifndef IBSPROF_PROFILE_SELECT_H
#define IBSPROF_PROFILE_SELECT_H

#include "base/parse.h"
#include "profile/profile.h"

/* An empty list, or MODE_UNKNOWN, lets all through. The lists are sorted. */
struct selection {
	const number_list *pids, *cpus;
	enum mode mode;
};

/* What a profile must keep for it. */
u32 selection__needs(const struct selection *selection);
/* Replaces *@profile by one with the selected rows. The others count as filtered. */
void profile__select(struct profile **profile, const struct selection *selection);
/* Replaces *@profile by one with only the events whose numbers are bits of @events. */
void profile__select_events(struct profile **profile, u64 events);

#endif
