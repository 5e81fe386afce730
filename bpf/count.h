/* SPDX-License-Identifier: GPL-2.0 */
/* The sample path: filters a sample and adds it to a table. It runs in an NMI. */
#ifndef IBSPROF_BPF_COUNT_H
#define IBSPROF_BPF_COUNT_H

#include "raw_sample.h"
#include "stacks.h"
#include "tasks.h"

/* Entries of each side's data table that show no contention. User space resets the idle one. */
__u64 plain_data[2] __attribute__((aligned(64)));

static __always_inline void add_shared(__u64 *sum, __u64 value)
{
	if (value)
		__sync_fetch_and_add(sum, value);
}

static __always_inline void add_to_entry(struct sums *to, const struct sums *from)
{
	__sync_fetch_and_add(&to->samples, 1);
	add_shared(&to->period, from->period);
	if (settings.value_size < sizeof(struct count_value))
		return;
	add_shared(&to->latency, from->latency);
	add_shared(&to->tlb_latency, from->tlb_latency);
	add_shared(&to->tag_to_retire, from->tag_to_retire);
	add_shared(&to->completion_to_retire, from->completion_to_retire);
	add_shared(&to->open_misses, from->open_misses);
}

enum added {
	NO_ROOM,
	ADDED,
	INSERTED
};

static __always_inline enum added add_to_table(void *table, const struct count_key *key,
					       struct count_value *value, bool may_insert)
{
	struct count_value *entry = bpf_map_lookup_elem(table, key);

	if (!entry) {
		if (!may_insert)
			return NO_ROOM;
		value->first_seen = bpf_ktime_get_ns();
		if (!bpf_map_update_elem(table, key, value, BPF_NOEXIST))
			return INSERTED;
		/* Another CPU may have been first. */
		entry = bpf_map_lookup_elem(table, key);
		if (!entry)
			return NO_ROOM;
	}
	add_to_entry(&entry->sums, &value->sums);
	return ADDED;
}

/* The kernel inlines a lookup only where the call can mean just one map. */
static __noinline enum added add_to_counts_a(const struct count_key *key, struct count_value *value)
{
	return add_to_table(&counts_a, key, value, true);
}

static __noinline enum added add_to_counts_b(const struct count_key *key, struct count_value *value)
{
	return add_to_table(&counts_b, key, value, true);
}

/* A store never tells where its line was, so it is judged by the loads before it. */
static __always_inline bool is_line_contended(const struct count_key *key)
{
	__u64 space = key->physical_address ? 0 : (__u64)key->process << 40;
	__u64 line = mix(space, (key->physical_address ?: key->data_address) / CACHE_LINE_BYTES);
	__u32 index = line % NR_HOT_LINES;
	__u64 *known = bpf_map_lookup_elem(&hot_lines, &index);

	if (!known)
		return false;
	if (*known == line)
		return true;
	if (!outcome_shows_contention(key->outcome))
		return false;
	*known = line;
	return true;
}

static __noinline enum added add_to_data(const struct count_key *key, struct count_value *value,
					 __u32 side)
{
	void *table = side ? (void *)&data_b : (void *)&data_a;
	__u64 *nr_plain = side ? &plain_data[1] : &plain_data[0];
	bool contended = is_line_contended(key);
	enum added added =
		add_to_table(table, key, value, contended || *nr_plain < settings.plain_data_limit);

	if (added == INSERTED && !contended)
		__sync_fetch_and_add(nr_plain, 1);
	return added;
}

/* The overflow row has no outcome, so it cannot hold a latency that only the outcome marks void. */
static __always_inline void add_to_overflow(struct sums *to, const struct sums *from,
					    union outcome outcome)
{
	to->samples++;
	to->period += from->period + settings.usual_period;
	to->latency += outcome.has_latency ? from->latency : 0;
	to->tlb_latency += from->tlb_latency;
	to->tag_to_retire += from->tag_to_retire;
	to->completion_to_retire += from->completion_to_retire;
	to->open_misses += from->open_misses;
}

static __always_inline void store_sample(struct cpu_slot *slot, enum stream stream, __u32 side,
					 struct count_key *key, struct count_value *value)
{
	enum added added;

	if (settings.keep_data && key->data_address | key->physical_address) {
		added = add_to_data(key, value, side);
		if (added == INSERTED)
			note_insert(slot, TABLE_DATA);
		if (added != NO_ROOM)
			return;
		key->process |= KEY_DATA_OVERFLOWED;
	}
	added = side ? add_to_counts_b(key, value) : add_to_counts_a(key, value);
	if (added == INSERTED)
		note_insert(slot, TABLE_COUNTS);
	else if (added == NO_ROOM)
		add_to_overflow(&slot->tallies[stream].overflow, &value->sums, key->outcome);
}

static __always_inline bool is_task_wanted(struct task_struct *task, __u32 pid)
{
	if (settings.only_targets && (!is_target(pid) || awaits_exec(task, pid)))
		return false;
	return !settings.only_cgroup || bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

static __always_inline bool is_sample_wanted(const struct ibs_sample *sample, enum stream stream)
{
	if (settings.only_user && (!sample->ip_valid || (__s64)sample->ip < 0))
		return false;
	if (settings.only_kernel && (__s64)sample->ip >= 0)
		return false;
	return !settings.min_latency || stream == STREAM_FETCH ||
	       (sample->outcome.has_latency && sample->latency > settings.min_latency);
}

/* One sample on its way. */
struct visit {
	struct bpf_perf_event_data *ctx;
	enum stream stream;
	__u64 period;
	bool ibs;
	void *kernel_ctx; /* for IBS */
	__u64 timer_ip;	  /* otherwise */
	/* Filled in on the way. */
	struct cpu_slot *slot;
	struct task_struct *task;
	__u32 pid;
};

static __always_inline void count_sample(const struct visit *visit, const struct ibs_sample *sample)
{
	bool in_kernel = (__s64)sample->ip < 0;
	__u32 side = controls.side;
	struct count_value value;
	struct count_key key = {
		.ip = sample->ip,
		.outcome = sample->outcome,
		.process = visit->pid | (visit->stream == STREAM_FETCH ? KEY_FETCH : 0) |
			   (sample->ip_valid ? 0 : KEY_IP_INVALID),
		.image = task_image(visit->task,
				    !in_kernel || settings.keep_stack || settings.keep_data),
	};

	value.first_seen = 0;
	ibs_sample_sums(sample, visit->period - settings.usual_period, &value.sums);
	if (settings.keep_tid)
		key.tid = task_tid(visit->task);
	if (settings.keep_cpu)
		key.cpu = bpf_get_smp_processor_id();
	if (settings.keep_cgroup)
		key.cgroup = bpf_get_current_cgroup_id();
	if (settings.keep_stack) {
		key.stack = take_stack(visit->ctx, side, in_kernel);
		if (!key.stack)
			visit->slot->tallies[visit->stream].stacks_missed++;
	}
	if (settings.keep_data && visit->stream == STREAM_MAIN) {
		key.data_address = sample->data_address;
		key.physical_address = sample->physical_address;
	}
	store_sample(visit->slot, visit->stream, side, &key, &value);
}

/* Returns whether the sample goes on to the ring. */
static __always_inline bool take_sample(struct visit *visit)
{
	struct tally *tally = &visit->slot->tallies[visit->stream];
	struct ibs_sample sample = { .ip = visit->timer_ip, .ip_valid = 1 };

	tally->seen++;
	tally->seen_period += visit->period;
	visit->task = bpf_get_current_task_btf();
	visit->pid = task_pid(visit->task);
	if (!is_task_wanted(visit->task, visit->pid)) {
		tally->filtered++;
		return false;
	}
	if (visit->ibs && !read_ibs(visit->kernel_ctx, visit->stream, &sample)) {
		tally->lost++;
		return false;
	}
	if (!is_sample_wanted(&sample, visit->stream)) {
		tally->filtered++;
		return false;
	}
	if (!settings.pass_on)
		count_sample(visit, &sample);
	return settings.pass_on;
}

static __always_inline int handle_sample(struct visit *visit)
{
	__u32 cpu = bpf_get_smp_processor_id();
	bool pass_on;

	visit->slot = bpf_map_lookup_elem(&slots, &cpu);
	if (!visit->slot)
		return 0;
	/* Atomic for its fence: a drain must see the odd number, or we must see its flip. */
	__sync_fetch_and_add(&visit->slot->sequence, 1);
	pass_on = take_sample(visit);
	barrier();
	visit->slot->sequence++;
	return pass_on;
}

#endif
