/* SPDX-License-Identifier: GPL-2.0 */
/* Turns batches into a profile's rows. */
#ifndef IBSPROF_COLLECT_NAMING_H
#define IBSPROF_COLLECT_NAMING_H

#include "collect/batch.h"
#include "collect/plan.h"

struct naming {
	const struct plan *plan;
	struct symbols *symbols;
	/* Samples that BPF let through to a ring, less those that came out of one. */
	s64 in_flight[NR_STREAMS];
};

/* Returns 0, or whatever else the sample handler returned. */
int naming__add_batch(struct naming *naming, const struct batch *batch, struct profile *profile);

#endif
