/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's CPU and kernel offer. Features are probed, never told from a version. */
#ifndef IBSPROF_COLLECT_MACHINE_H
#define IBSPROF_COLLECT_MACHINE_H

#include <sys/utsname.h>
#include "base/parse.h"

struct machine {
	struct utsname system;
	char cpu_name[64];
	u32 family, model; /* 0 for a CPU that is not AMD's */
	u32 caps;	   /* of IBS; 0 without it */
	bool cpu_has_ibs, virtual, modelled;
	int op_pmu, fetch_pmu; /* perf's type numbers; -1 if missing */
	bool counts_ops, filters_l3_misses, randomizes_fetches;
	u64 cycles_per_second;
	number_list online;
	u32 nr_possible_cpus;
	s64 paranoid, max_sample_rate;
	bool has_btf, locked_down, nested_pids;
};

void machine__probe(struct machine *machine);
void machine__exit(struct machine *machine);
/* The likely cause of a missing PMU, with the cure if there is one. No full stop. */
const char *machine__why_no_ibs(const struct machine *machine);
/* Fails with the first thing that would keep this process from sampling. */
int machine__check(const struct machine *machine, struct error *error);

/* Replaces @cpus. Leaves it empty if the list cannot be read. */
void machine__read_online_cpus(number_list *cpus);
s64 machine__read_max_sample_rate(void);
/* Stores each online CPU's time outside idle, in nanoseconds, at its number. */
void machine__read_busy_times(u64 *busy_ns, u32 nr_cpus);

#endif
