// SPDX-License-Identifier: GPL-2.0
/* Lengthens the period while profiling costs too much, and shortens it again afterwards. */
#include "collect/governor.h"

#include "base/clock.h"

#define SMOOTHING_NS (4 * NS_PER_SECOND)
/* Halving the period may double the cost, which must then still fit. */
#define SHARE_TO_SPEED_UP 0.4

void governor__update(struct governor *governor, u64 interval_ns, u32 nr_cpus, u64 own_cpu_ns,
		      u64 samples)
{
	double machine_ns = (double)MAX(interval_ns, 1) * MAX(nr_cpus, 1);
	double latest = 100 * (double)(own_cpu_ns + samples * SAMPLE_COST_NS) / machine_ns;
	double weight = MIN((double)interval_ns / SMOOTHING_NS, 1);
	double budget = governor->budget;

	governor->overhead += weight * (latest - governor->overhead);
	if (budget <= 0)
		return;
	/* Both must agree, so that one burst, such as reading a large binary, is one step at most. */
	if (MIN(latest, governor->overhead) > budget && governor->slowdown < MAX_SLOWDOWN)
		governor->slowdown *= 2;
	else if (MAX(latest, governor->overhead) < SHARE_TO_SPEED_UP * budget &&
		 governor->slowdown > 1)
		governor->slowdown /= 2;
}
