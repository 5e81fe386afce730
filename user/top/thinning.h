/* SPDX-License-Identifier: GPL-2.0 */
/* Shrinking a long-running total without losing any function's counts. */
#ifndef IBSPROF_TOP_THINNING_H
#define IBSPROF_TOP_THINNING_H

#include "profile/profile.h"

enum thinning_loss {
	LOST_PIDS = 1,	   /* of small processes that have ended */
	LOST_ADDRESSES = 2 /* of the coldest instructions, which go to address 0 */
};

/* Replaces *@profile by a smaller one, and returns what that cost (enum thinning_loss). */
u32 profile__thin(struct profile **profile);
/* Says so, as far as @profile keeps what was lost. */
void profile__notice_thinning(struct profile *profile, u32 losses);

#endif
