/* SPDX-License-Identifier: GPL-2.0 */
/* What has been counted since the start, and the service's health, in Prometheus's text format. */
#ifndef IBSPROF_SERVE_METRICS_H
#define IBSPROF_SERVE_METRICS_H

#include <stdio.h>
#include "serve/series.h"
#include "serve/serve.h"
#include "serve/windows.h"

#define MAX_SERVED_EVENTS 2

enum shortfall {
	SHORTFALL_LOST,
	SHORTFALL_OVERFLOWED,
	SHORTFALL_FILTERED,
	NR_SHORTFALLS
};

struct metrics {
	u64 memory_limit, started_ns;
	double max_overhead;

	pthread_mutex_t lock;
	struct profile *about; /* the origin and the events, without rows */
	struct series_set sets[NR_SCOPES];
	u64 shortfalls[MAX_SERVED_EVENTS][NR_SHORTFALLS];
	u64 sampled_ns, updated_ns;
	struct collector_health health;
};

/* Takes over @about, a prepared profile. */
void metrics__init(struct metrics *metrics, const struct serve_config *config,
		   struct profile *about);
void metrics__exit(struct metrics *metrics);
void metrics__add(struct metrics *metrics, const struct profile *batch,
		  const struct collector_health *health);
/* How long ago the last batch came. */
u64 metrics__age_ns(struct metrics *metrics);
void metrics__print(struct metrics *metrics, const struct windows_status *store, FILE *out);

#endif
