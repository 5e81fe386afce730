// SPDX-License-Identifier: GPL-2.0
/* Joining drains into windows and scrapes. */
#include "serve/stretch.h"

#include "profile/merge.h"

void stretch__extend(struct profile *earlier, const struct profile *later)
{
	profile__merge(earlier, later);
	earlier->origin.runs = 1;
	profile__bound(earlier);
}

void stretch__join(struct profile **earlier, struct profile **later)
{
	if (!*earlier) {
		*earlier = *later;
	} else if (*later) {
		stretch__extend(*earlier, *later);
		profile__free(*later);
	}
	*later = NULL;
}
