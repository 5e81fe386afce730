/* SPDX-License-Identifier: GPL-2.0 */
/* Each row's weight in the latest intervals. */
#ifndef IBSPROF_TOP_TREND_H
#define IBSPROF_TOP_TREND_H

#include "top/identity.h"
#include "top/timeline.h"

/* Keeps what it has computed, so that a refresh costs one interval. All zero is empty. */
struct trends {
	struct {
		u64 interval; /* its number, or 0 */
		struct table rates;
	} slots[TREND_LENGTH];
	u64 newest;
};

/* Needed whenever the view changes. */
void trends__forget(struct trends *trends);
void trends__update(struct trends *trends, const struct timeline *timeline, const struct view *view,
		    const struct keys *keys);
/* Oldest first, in eighths of a cell, scaled to the row's own peak. Only no weight gives 0. */
void trends__get(const struct trends *trends, u64 identity, u32 eighths[TREND_LENGTH]);

#endif
