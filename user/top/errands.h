/* SPDX-License-Identifier: GPL-2.0 */
/* What the screen has the feed's thread do: reading code, and saving. */
#ifndef IBSPROF_TOP_ERRANDS_H
#define IBSPROF_TOP_ERRANDS_H

#include "top/feed.h"

/* All zero is idle. Free these after the feed. */
struct code_lookup {
	struct errand errand;
	struct profile *profile; /* holds the one function */
	u32 function;
	u64 identity;
};

struct saving {
	struct errand errand;
	struct profile *profile; /* NULL when idle */
	char *path;
	int err;
	struct error error;
};

/* Gives one of @profile's functions its listing or, until the feed has read that, a stand-in. */
void code_lookup__apply(struct code_lookup *lookup, struct feed *feed, struct profile *profile,
			u32 function);
void code_lookup__exit(struct code_lookup *lookup);

/* Takes over @profile. */
void saving__start(struct saving *saving, struct feed *feed, struct profile *profile,
		   const char *path);
/* Once it is done: a clean sentence on how it went, to be freed. It is then idle. Else NULL. */
char *saving__collect(struct saving *saving);

#endif
