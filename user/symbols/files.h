/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What mappings map. A file is told by its build id, else by device and inode; its path is only a
 * place to look. Live, it is opened as soon as it is mapped, while it can still be had.
 */
#ifndef IBSPROF_SYMBOLS_FILES_H
#define IBSPROF_SYMBOLS_FILES_H

#include "symbols/binary.h"
#include "symbols/proc.h"
#include "symbols/registry.h"

#define NR_WITNESSES 3

enum mapped_kind {
	MAPPED_FILE,
	MAPPED_MEMORY, /* anonymous, the heap, a stack */
	MAPPED_VDSO,
	MAPPED_MODULE,
	MAPPED_KERNEL_CODE, /* one BPF program or trampoline, whose name is the path */
};

struct file_key {
	u64 path_hash;
	u64 device, inode, generation;
	struct build_id build_id;
	u8 kind;
	bool is_32bit_vdso;
	u8 padding;
};

struct mapped_file {
	struct file_key key;
	enum mapped_kind kind;
	char *path;
	char *label; /* as a data mapping; NULL until asked for */
	u32 users;
	struct binary *binary; /* NULL until sampled */

	int pin; /* the open file, or -1 */
	TAILQ_ENTRY(mapped_file) pinned;
	/* Without a build id, these tell whether it has been rewritten in place. */
	u64 first_mapped;
	struct stat *first_status;
	bool rewritten;
	char *copy_path; /* where a download has put it, or NULL */
	bool copy_was_sought;
	bool unchecked; /* a recording gave nothing but its path to tell it by */
	/* Failed attempts to open it, in that batch. */
	u32 failures;
	u64 failure_batch;
};

/* Where a file was seen: through the process, or else its ancestors, it may be reached. */
struct sighting {
	s32 pids[NR_WITNESSES];
	u64 start, end;
};

struct files {
	const struct proc *proc; /* NULL unless live */
	struct registry by_key;
	struct registry recorded_ids;
	TAILQ_HEAD(, mapped_file) pinned; /* least recently mapped first */
	u32 nr_pinned;
	u64 seed;
};

void files__init(struct files *files, const struct proc *proc);
void files__exit(struct files *files);
/* Forgets the files that nothing maps. */
void files__sweep(struct files *files);

/* The file of a user mapping. With a @sighting it is pinned. The reference is the registry's. */
struct mapped_file *files__add(struct files *files, const struct mapping_event *event,
			       const struct sighting *sighting);
struct mapped_file *files__add_kernel(struct files *files, enum mapped_kind kind, const char *path,
				      const struct build_id *build_id);

void files__record_build_id(struct files *files, const char *path, const struct build_id *id);
/* From its mapping or the recording's header; of size 0 if neither has one. */
struct build_id files__build_id(const struct files *files, const struct mapped_file *file);
/* The very file that was mapped, or NULL with the reason in *@problem. */
struct elf_file *files__open(struct files *files, struct mapped_file *file,
			     const struct sighting *sighting, const char **problem);
/* The root folder of the first process in @sighting that is left, or a negative errno. */
int files__open_root(const struct files *files, const struct sighting *sighting);

void mapped_file__get(struct mapped_file *file);
void mapped_file__put(struct mapped_file *file);
void mapped_file__bind(struct mapped_file *file, struct binary *binary);
/* The last part of its path. */
const char *mapped_file__name(const struct mapped_file *file);
/* Whether it is memory that merely has a file's name, as memfd and /dev/shm give it. */
bool mapped_file__is_in_memory(const struct mapped_file *file);

#endif
