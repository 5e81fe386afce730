/* SPDX-License-Identifier: GPL-2.0 */
/* The pages, and what they read. */
#ifndef IBSPROF_SERVE_ROUTES_H
#define IBSPROF_SERVE_ROUTES_H

#include "serve/budget.h"
#include "serve/http.h"
#include "serve/metrics.h"
#include "serve/scrapes.h"

struct site {
	const char *store; /* may be NULL */
	struct budget budget;
	struct metrics metrics;
	struct windows windows;
	struct scrapes scrapes;
	pthread_mutex_t rendering; /* one profile at a time, which bounds memory and CPU */
};

/* Their context is a site. */
extern const struct route site_routes[];

#endif
