/* SPDX-License-Identifier: GPL-2.0 */
/* Summing profiles that are stretches of one collection, and so make one run. */
#ifndef IBSPROF_SERVE_STRETCH_H
#define IBSPROF_SERVE_STRETCH_H

#include "profile/profile.h"

/* Adds @later, within the bound of @earlier. */
void stretch__extend(struct profile *earlier, const struct profile *later);
/* Likewise, but either may be NULL. Takes over *@later, and sets it to NULL. */
void stretch__join(struct profile **earlier, struct profile **later);

#endif
