// SPDX-License-Identifier: GPL-2.0
/* Loads the BPF programs, and drains their tables without losing a sample. */
#include "collect/tables.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* The analyzer takes it that a system header's function frees nothing, and so sees a leak. */
#ifdef __clang_analyzer__
void destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton destroy_skeleton
#endif
#include "sampler.skel.h"
#include "sampler_direct.skel.h"

#define MAP_TYPE_CGRP_STORAGE 32 /* missing from the headers of Linux 6.1 */
#define TARGET_WORDS (PID_LIMIT / 64)

struct tables {
	const struct plan *plan;
	struct sampler_bpf *bpf;
	struct ring_buffer *bell;
	u32 nr_slots;
	struct cpu_slot *slots;	      /* mapped */
	struct cpu_slot *snapshots;   /* as of the last drain */
	struct drain_buffer *buffers; /* mapped */
	u64 *targets;		      /* mapped; NULL if no process is singled out */
	u64 inserts[NR_TABLE_KINDS], last_entries[NR_TABLE_KINDS];
};

static bool plan__has_targets(const struct plan *plan)
{
	return plan->settings.only_targets || plan->follows_command;
}

static void tables__size_maps(struct tables *tables)
{
	const struct plan *plan = tables->plan;
	const struct sampler_bpf *bpf = tables->bpf;
	struct bpf_map *const sides[NR_TABLE_KINDS][2] = {
		[TABLE_COUNTS] = { bpf->maps.counts_a, bpf->maps.counts_b },
		[TABLE_DATA] = { bpf->maps.data_a, bpf->maps.data_b },
		[TABLE_STACKS] = { bpf->maps.stacks_a, bpf->maps.stacks_b },
	};

	for (int side = 0; side < 2; side++) {
		bpf_map__set_value_size(sides[TABLE_COUNTS][side],
					plan->settings.key_size + plan->settings.value_size);
		for (int kind = 0; kind < NR_TABLE_KINDS; kind++)
			bpf_map__set_max_entries(sides[kind][side], plan->capacities[kind]);
	}
	bpf_map__set_max_entries(bpf->maps.drain_buffers, plan->nr_drain_buffers);
	bpf_map__set_max_entries(bpf->maps.slots, tables->nr_slots);
	if (plan__has_targets(plan))
		bpf_map__set_max_entries(bpf->maps.targets, TARGET_WORDS);
	if (plan->settings.keep_stack)
		bpf_map__set_max_entries(bpf->maps.stack_scratch, tables->nr_slots);
	if (plan->settings.keep_data)
		bpf_map__set_max_entries(bpf->maps.hot_lines, NR_HOT_LINES);
}

static void tables__choose_programs(struct tables *tables)
{
	const struct plan *plan = tables->plan;
	const struct sampler_bpf *bpf = tables->bpf;

	bpf_program__set_autoload(bpf->progs.ibsprof_timer, plan->timer);
	bpf_program__set_autoload(bpf->progs.ibsprof_op,
				  !plan->timer && plan->streams[STREAM_MAIN].wanted);
	bpf_program__set_autoload(bpf->progs.ibsprof_fetch, plan->streams[STREAM_FETCH].wanted);
	bpf_program__set_autoload(bpf->progs.ibsprof_fork, plan->follows_command);
	bpf_program__set_autoload(bpf->progs.ibsprof_locate, plan->settings.nested_pids);
}

static int run_program(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static void *map_array(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int ignore_ring(void *context UNUSED, void *data UNUSED, size_t size UNUSED)
{
	return 0;
}

static int tables__connect(struct tables *tables, int cgroup_fd)
{
	struct sampler_bpf *bpf = tables->bpf;
	u32 first = 0;

	tables->slots = map_array(bpf->maps.slots, tables->nr_slots * sizeof(*tables->slots));
	if (!tables->slots)
		return -errno;
	tables->buffers = map_array(bpf->maps.drain_buffers, plan__drain_bytes(tables->plan));
	if (!tables->buffers)
		return -errno;
	if (plan__has_targets(tables->plan)) {
		tables->targets = map_array(bpf->maps.targets, TARGET_WORDS * sizeof(u64));
		if (!tables->targets)
			return -errno;
	}
	tables->bell = ring_buffer__new(bpf_map__fd(bpf->maps.bell), ignore_ring, NULL, NULL);
	if (!tables->bell)
		return -errno;
	if (cgroup_fd >= 0 &&
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.cgroup), &first, &cgroup_fd, BPF_ANY))
		return -errno;
	if (tables->plan->settings.nested_pids && run_program(bpf->progs.ibsprof_locate))
		return -errno;
	return sampler_bpf__attach(bpf);
}

static const char *load_cure(int code)
{
	switch (code) {
	case EPERM:
		return "Run as root on the host; a container needs CAP_BPF, CAP_PERFMON and a seccomp profile that allows bpf()";
	case ENOMEM:
	case E2BIG:
		return "Lower --table-size, or raise the memory limit";
	case ESRCH: /* libbpf's word for BTF that it could not read, though we have seen the file */
		return "That is usually a lack of memory: raise the limit (ulimit -v)";
	case EMFILE:
		return "Raise the limit on open files (ulimit -n)";
	default:
		return "ibsprof needs Linux 6.1 or later, with BPF and without confidentiality lockdown; IBSPROF_DEBUG=1 shows the loader's log";
	}
}

/*
 * The @shortcuts only save time: reading samples directly, and printing the kernel's symbols.
 * Both objects are built from one source, so one skeleton fits both.
 */
static int tables__load_object(struct tables *tables, bool shortcuts)
{
	/* A failed load is slow, so first try a cheaper feature that came with the direct reads. */
	bool direct = shortcuts && !tables->plan->timer &&
		      libbpf_probe_bpf_map_type(MAP_TYPE_CGRP_STORAGE, NULL) > 0;
	struct bpf_object_skeleton *skeleton;
	int err;

	sampler_bpf__destroy(tables->bpf);
	tables->bpf = xcalloc(1, sizeof(*tables->bpf));
	err = sampler_bpf__create_skeleton(tables->bpf);
	if (err)
		return err;
	skeleton = tables->bpf->skeleton;
	if (direct)
		skeleton->data = sampler_direct_bpf__elf_bytes(&skeleton->data_sz);
	err = bpf_object__open_skeleton(skeleton, NULL);
	if (err)
		return err;
	tables->bpf->rodata->settings = tables->plan->settings;
	tables__set_timer_period(tables, tables->plan->streams[STREAM_MAIN].period);
	tables__size_maps(tables);
	tables__choose_programs(tables);
	bpf_program__set_autoload(tables->bpf->progs.ibsprof_symbols, shortcuts);
	return sampler_bpf__load(tables->bpf);
}

static int tables__open_and_load(struct tables *tables, int cgroup_fd)
{
	int err = tables__load_object(tables, true);

	if (err)
		err = tables__load_object(tables, false);
	return err ? err : tables__connect(tables, cgroup_fd);
}

int tables__load(const struct plan *plan, int cgroup_fd, struct tables **out, struct error *error)
{
	struct tables *tables = xcalloc(1, sizeof(*tables));
	size_t snapshot_bytes = plan->machine->nr_possible_cpus * sizeof(*tables->snapshots);
	int err;

	if (!getenv("IBSPROF_DEBUG"))
		libbpf_set_print(NULL);
	tables->plan = plan;
	tables->nr_slots = plan->machine->nr_possible_cpus;
	tables->snapshots = xcheck(aligned_alloc(__alignof__(struct cpu_slot), snapshot_bytes));
	memset(tables->snapshots, 0, snapshot_bytes);
	err = tables__open_and_load(tables, cgroup_fd);
	if (err) {
		tables__free(tables);
		return error__set(error, -err, "cannot load the BPF programs: %s. %s",
				  strerror(-err), load_cure(-err));
	}
	*out = tables;
	return 0;
}

void tables__free(struct tables *tables)
{
	if (!tables)
		return;
	if (tables->slots)
		munmap(tables->slots, tables->nr_slots * sizeof(*tables->slots));
	if (tables->buffers)
		munmap(tables->buffers, plan__drain_bytes(tables->plan));
	if (tables->targets)
		munmap(tables->targets, TARGET_WORDS * sizeof(u64));
	ring_buffer__free(tables->bell);
	sampler_bpf__destroy(tables->bpf);
	free(tables->snapshots);
	free(tables);
}

int tables__program_fd(const struct tables *tables, enum stream stream)
{
	const struct sampler_bpf *bpf = tables->bpf;

	if (stream == STREAM_FETCH)
		return bpf_program__fd(bpf->progs.ibsprof_fetch);
	return bpf_program__fd(tables->plan->timer ? bpf->progs.ibsprof_timer :
						     bpf->progs.ibsprof_op);
}

int tables__open_symbol_list(const struct tables *tables)
{
	const struct bpf_link *link = tables->bpf->links.ibsprof_symbols;

	return link ? bpf_iter_create(bpf_link__fd(link)) : -EOPNOTSUPP;
}

void tables__set_timer_period(struct tables *tables, u64 period)
{
	__atomic_store_n(&tables->bpf->bss->controls.timer_period, period, __ATOMIC_RELAXED);
}

void tables__set_target(struct tables *tables, u32 pid, bool target)
{
	u64 bit = 1ULL << pid % 64;

	if (!tables->targets || pid >= PID_LIMIT)
		return;
	if (target)
		__atomic_fetch_or(&tables->targets[pid / 64], bit, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&tables->targets[pid / 64], ~bit, __ATOMIC_SEQ_CST);
}

void tables__set_command(struct tables *tables, u32 pid)
{
	__atomic_store_n(&tables->bpf->bss->controls.command_pid, pid, __ATOMIC_SEQ_CST);
	tables__set_target(tables, pid, true);
}

bool tables__is_target(const struct tables *tables, u32 pid)
{
	return tables->targets && pid < PID_LIMIT &&
	       __atomic_load_n(&tables->targets[pid / 64], __ATOMIC_RELAXED) >> pid % 64 & 1;
}

bool tables__follow_forks(const struct tables *tables)
{
	return tables->plan->follows_command;
}

u32 tables__next_target(const struct tables *tables, u32 pid)
{
	while (tables->targets && ++pid < PID_LIMIT) {
		if (!tables->targets[pid / 64])
			pid |= 63;
		else if (tables__is_target(tables, pid))
			return pid;
	}
	return 0;
}

int tables__bell_fd(const struct tables *tables)
{
	return bpf_map__fd(tables->bpf->maps.bell);
}

static u64 sum_inserts(const struct cpu_slot *slots, u32 nr_slots, enum table_kind kind)
{
	u64 inserts = 0;

	for (u32 cpu = 0; cpu < nr_slots; cpu++)
		inserts += __atomic_load_n(&slots[cpu].inserts[kind], __ATOMIC_RELAXED);
	return inserts;
}

bool tables__are_half_full(struct tables *tables)
{
	ring_buffer__consume(tables->bell);
	for (int kind = 0; kind < NR_TABLE_KINDS; kind++) {
		u64 entries =
			sum_inserts(tables->slots, tables->nr_slots, kind) - tables->inserts[kind];

		if (2 * entries >= tables->plan->capacities[kind])
			return true;
	}
	return false;
}

/* Waits out a sample in progress, so afterwards that CPU is done with the idle side. */
static void cpu_slot__copy(const struct cpu_slot *slot, struct cpu_slot *copy)
{
	for (;;) {
		u64 sequence = __atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE);

		*copy = *slot;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(sequence & 1) &&
		    sequence == __atomic_load_n(&slot->sequence, __ATOMIC_RELAXED))
			return;
		sched_yield();
	}
}

/* Returns the side that is now idle. */
static u32 tables__flip(struct tables *tables)
{
	u32 idle = __atomic_fetch_xor(&tables->bpf->bss->controls.side, 1, __ATOMIC_SEQ_CST);

	for (u32 cpu = 0; cpu < tables->nr_slots; cpu++)
		cpu_slot__copy(&tables->slots[cpu], &tables->snapshots[cpu]);
	for (int kind = 0; kind < NR_TABLE_KINDS; kind++) {
		u64 inserts = sum_inserts(tables->snapshots, tables->nr_slots, kind);

		tables->last_entries[kind] = inserts - tables->inserts[kind];
		tables->inserts[kind] = inserts;
	}
	return idle;
}

static void tables__empty_buffers(struct tables *tables, struct bytes *records)
{
	for (u32 i = 0; i < tables->plan->nr_drain_buffers && tables->buffers[i].used; i++) {
		struct drain_buffer *buffer = &tables->buffers[i];

		memcpy(bytes__extend(records, buffer->used), buffer->records, buffer->used);
		buffer->used = 0;
	}
}

int tables__drain(struct tables *tables, struct bytes *records, struct error *error)
{
	const struct sampler_bpf *bpf = tables->bpf;
	u32 idle = tables__flip(tables);

	do {
		if (run_program(idle ? bpf->progs.ibsprof_drain_b : bpf->progs.ibsprof_drain_a))
			return error__set(error, errno, "cannot drain the kernel's tables: %s",
					  strerror(errno));
		tables__empty_buffers(tables, records);
	} while (bpf->bss->drained_partly);
	bpf->bss->plain_data[idle] = 0;
	return 0;
}

const struct cpu_slot *tables__slot(const struct tables *tables, u32 cpu)
{
	return &tables->snapshots[cpu];
}

size_t tables__kernel_bytes(const struct tables *tables)
{
	return plan__kernel_bytes(tables->plan, tables->last_entries);
}
