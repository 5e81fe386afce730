/* SPDX-License-Identifier: GPL-2.0 */
/* The table of keys, which the help reads too. */
#ifndef IBSPROF_TOP_KEYS_H
#define IBSPROF_TOP_KEYS_H

#include "top/screen.h"

struct binding {
	int keys[5];
	void (*act)(struct screen *screen, int argument);
	int argument;
	bool live_only;
	const char *shown; /* NULL if another row speaks for this one */
	const char *help;
};

/* Ends with a row that has no action. */
extern const struct binding bindings[];

#endif
