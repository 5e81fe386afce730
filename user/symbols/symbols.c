// SPDX-License-Identifier: GPL-2.0
/* The life of struct symbols, and the way from each event to the part that it concerns. */
#include <string.h>
#include "symbols/state.h"

#define DEFAULT_CACHE_BYTES (128UL << 20)

static struct binary *add_fileless(struct symbols *symbols, enum binary_kind kind,
				   const char *identity, const char *name, enum mode mode)
{
	struct binary *binary =
		binaries__get(&symbols->binaries, kind, &(struct build_id){ 0 }, identity, name);

	binary->mode = mode;
	binary->users++;
	return binary;
}

struct symbols *symbols__new(const struct symbols_config *config)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	u32 keep = keep__complete(config->keep);

	symbols->config = *config;
	symbols->topology.live = config->live;
	if (config->live)
		proc__init(&symbols->proc);
	files__init(&symbols->files, config->live ? &symbols->proc : NULL);
	binaries__init(&symbols->binaries, config->cache_bytes ?: DEFAULT_CACHE_BYTES);
	symbols->binaries.rations_reloads = config->live && config->cache_bytes;
	processes__init(&symbols->processes, &symbols->files, keep & KEEP_DATA);
	kernel__init(&symbols->kernel, &symbols->binaries, &symbols->files,
		     keep & (KEEP_DATA | KEEP_TYPES));
	cgroups__init(&symbols->cgroups, config->live);
	symbols->debuginfod = debuginfod__new();
	symbols->jit_code = add_fileless(symbols, BINARY_JIT, "[jit]", "[jit]", MODE_USER);
	symbols->unmapped_user =
		add_fileless(symbols, BINARY_UNMAPPED, "[unknown user]", "[unknown]", MODE_USER);
	symbols->unmapped_kernel = add_fileless(symbols, BINARY_UNMAPPED, "[unknown kernel]",
						"[unknown]", MODE_KERNEL);
	return symbols;
}

void symbols__free(struct symbols *symbols)
{
	if (!symbols)
		return;
	debuginfod__free(symbols->debuginfod);
	processes__exit(&symbols->processes);
	kernel__exit(&symbols->kernel);
	files__exit(&symbols->files);
	binaries__exit(&symbols->binaries);
	cgroups__exit(&symbols->cgroups);
	topology__exit(&symbols->topology);
	free(symbols);
}

void symbols__list_kernel_by(struct symbols *symbols, struct kernel_lister lister)
{
	symbols->kernel.lister = lister;
}

void symbols__scan_processes(struct symbols *symbols, const u32 *pids, size_t nr_pids)
{
	number_list all = { 0 };

	if (!symbols->config.live)
		return;
	if (!nr_pids) {
		proc__list(&symbols->proc, &all);
		pids = all.items;
		nr_pids = all.nr;
	}
	for (size_t i = 0; i < nr_pids; i++)
		processes__scan(&symbols->processes, (s32)pids[i]);
	array__free(&all);
	if (symbols->config.keep & KEEP_CGROUP)
		cgroups__walk(&symbols->cgroups);
}

void symbols__on_mapping(struct symbols *symbols, const struct mapping_event *event)
{
	if (event->pid == -1)
		kernel__on_mapping(&symbols->kernel, event);
	else
		processes__on_mapping(&symbols->processes, event);
}

void symbols__on_comm(struct symbols *symbols, s32 pid, s32 tid, u64 time, const char *comm,
		      bool exec)
{
	processes__on_comm(&symbols->processes, pid, tid, time, comm, exec);
	if (exec && symbols->config.keep & KEEP_CGROUP)
		cgroups__learn_from(&symbols->cgroups, pid);
}

void symbols__on_fork(struct symbols *symbols, s32 pid, s32 tid, s32 parent, u64 time)
{
	processes__on_fork(&symbols->processes, pid, pid == tid ? parent : pid, time);
}

void symbols__on_exit(struct symbols *symbols, s32 pid, s32 tid, UNUSED u64 time)
{
	processes__on_exit(&symbols->processes, pid, tid);
}

void symbols__on_kernel_symbol(struct symbols *symbols, u64 time, u64 address, u32 length,
			       const char *name, bool removed)
{
	kernel__on_symbol(&symbols->kernel, time, address, length, name, removed);
}

void symbols__on_cgroup(struct symbols *symbols, u64 id, const char *path)
{
	symbols->cgroups.announced = true;
	cgroups__add(&symbols->cgroups, id, path);
}

void symbols__on_lost_events(struct symbols *symbols, UNUSED u64 time)
{
	symbols->processes.losses++;
}

void symbols__expect_build_id(struct symbols *symbols, const char *path, bool kernel,
			      const struct build_id *build_id)
{
	if (build_id->size > MAX_BUILD_ID_SIZE)
		return;
	/* perf names the kernel by its vmlinux, if it found one. */
	if (kernel && (!strcmp(path, "[kernel.kallsyms]") || strstr(basename(path), "vmlinux")))
		symbols->kernel.recorded_id = *build_id;
	else
		files__record_build_id(&symbols->files, path, build_id);
}

void symbols__set_cpu(struct symbols *symbols, u32 cpu, int node, int ccx)
{
	topology__set_cpu(&symbols->topology, cpu, node, ccx);
}

void symbols__add_node_memory(struct symbols *symbols, int node, u64 start, u64 size)
{
	topology__add_memory(&symbols->topology, node, start, size);
}

struct binary *symbols__binary(struct symbols *symbols, const struct dso *dso)
{
	if (dso->mode == MODE_KERNEL)
		return kernel__binary_of_dso(&symbols->kernel, dso);
	return dso->mode == MODE_USER ? binaries__of_dso(&symbols->binaries, dso) : NULL;
}

void symbols__end_batch(struct symbols *symbols, struct profile *profile)
{
	u64 batch = symbols->binaries.batch;

	symbols__settle_names(symbols, profile, false);
	processes__end_batch(&symbols->processes);
	if (batch > GRACE_BATCHES)
		space__expire(&symbols->kernel.announced, batch - GRACE_BATCHES);
	files__sweep(&symbols->files);
	binaries__end_batch(&symbols->binaries);
	cgroups__end_batch(&symbols->cgroups);
}

size_t symbols__nr_remembered(const struct symbols *symbols)
{
	return (size_t)symbols->processes.by_pid.table.nr + symbols->files.by_key.table.nr +
	       symbols->binaries.by_identity.table.nr;
}

void symbols__finish(struct symbols *symbols, struct profile *profile)
{
	symbols__settle_names(symbols, profile, true);
}
