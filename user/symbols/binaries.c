// SPDX-License-Identifier: GPL-2.0
/* The cache of binaries. */
#include "symbols/binaries.h"

#include <string.h>
#include "symbols/debug_file.h"
#include "symbols/untrusted.h"
#include "symbols/vdso.h"

/* An open file keeps its disk space and its mount busy, so none stays open for ever. */
#define IDLE_BATCHES 600
#define RELOAD_BATCHES 10
#define MAX_UNLOADED_BINARIES 4096
#define MAX_FAILURES_PER_BATCH 4

static void free_binary(void *object)
{
	struct binary *binary = object;

	binary__unload(binary);
	free(binary->downloaded_path);
	free(binary->name);
	free(binary->path);
	free(binary);
}

void binaries__init(struct binaries *binaries, size_t max_bytes)
{
	*binaries = (struct binaries){ .max_bytes = max_bytes, .batch = 1 };
	registry__init(&binaries->by_identity, sizeof(struct identity));
	TAILQ_INIT(&binaries->loaded);
}

void binaries__exit(struct binaries *binaries)
{
	registry__exit(&binaries->by_identity, free_binary);
}

static void unload(struct binaries *binaries, struct binary *binary)
{
	if (binary->file)
		TAILQ_REMOVE(&binaries->loaded, binary, loaded);
	binary__unload(binary);
}

/* Unloads those that were used longest ago, but never @wanted. */
static void make_room(struct binaries *binaries, const struct binary *wanted)
{
	for (u32 budget = descriptor__budget();;) {
		struct binary *binary, *oldest = NULL;
		size_t bytes = 0, nr = 0;

		TAILQ_FOREACH(binary, &binaries->loaded, loaded)
		{
			bytes += binary__bytes(binary);
			nr++;
			if (binary != wanted &&
			    (!oldest || binary->last_batch < oldest->last_batch))
				oldest = binary;
		}
		if (!oldest || (bytes <= binaries->max_bytes && nr <= budget))
			return;
		if (binaries->rations_reloads && bytes > binaries->max_bytes)
			oldest->reload_batch = oldest->load_batch + RELOAD_BATCHES;
		unload(binaries, oldest);
	}
}

static void *drop_if_idle(void *object, void *context)
{
	struct binaries *binaries = context;
	struct binary *binary = object;
	bool crowded = !binary->file && binaries->by_identity.table.nr > MAX_UNLOADED_BINARIES;

	if (binary->users || binary->download == DOWNLOAD_RUNNING ||
	    (binaries->batch - binary->last_batch < IDLE_BATCHES && !crowded))
		return binary;
	unload(binaries, binary);
	free_binary(binary);
	return NULL;
}

void binaries__end_batch(struct binaries *binaries)
{
	make_room(binaries, NULL);
	registry__sweep(&binaries->by_identity, drop_if_idle, binaries);
	binaries->batch++;
}

static struct identity identity_from(const char *text)
{
	struct identity identity = { 0 };

	snprintf(identity.text, sizeof(identity.text), "%s", text);
	return identity;
}

struct binary *binaries__find(const struct binaries *binaries, const char *identity)
{
	struct identity key = identity_from(identity);

	return registry__find(&binaries->by_identity, &key);
}

struct binary *binaries__get(struct binaries *binaries, enum binary_kind kind,
			     const struct build_id *build_id, const char *fallback,
			     const char *name)
{
	struct identity identity =
		build_id->size ? build_id__identity(build_id) : identity_from(fallback);
	void **slot = registry__slot(&binaries->by_identity, &identity);
	struct binary *binary = *slot;

	if (!binary) {
		binary = *slot = xcalloc(1, sizeof(*binary));
		binary->identity = identity;
		binary->build_id = *build_id;
		binary->kind = kind;
		binary->mode = kind >= BINARY_KERNEL_CODE ? MODE_KERNEL : MODE_USER;
		binary->name = xstrdup(name);
	}
	binary->last_batch = binaries->batch;
	return binary;
}

/* Copies with one build id can differ in what was stripped from them, or cut off. */
static bool is_better_copy(const struct binary *binary, struct elf_file *file)
{
	GElf_Shdr section;

	if (binary->mode == MODE_KERNEL)
		return false;
	if (!binary->file)
		return true;
	if (file->is_stand_in || file->damaged)
		return false;
	return binary->file->is_stand_in || binary->file->damaged ||
	       (!binary->has_all_symbols && elf_file__section_of_type(file, SHT_SYMTAB, &section));
}

/* Takes over @file. */
static struct binary *load(struct binaries *binaries, struct elf_file *file, const char *path,
			   const char *name, int root)
{
	struct binary *binary = binaries__get(binaries, path ? BINARY_FILE : BINARY_VDSO,
					      &file->build_id, elf_file__identity(file).text, name);

	if (!is_better_copy(binary, file)) {
		elf_file__close(file);
		return binary;
	}
	unload(binaries, binary);
	free(binary->path);
	binary->path = path ? xstrdup(path) : NULL;
	binary__load(binary, file, root);
	binary->load_batch = binaries->batch;
	TAILQ_INSERT_TAIL(&binaries->loaded, binary, loaded);
	make_room(binaries, binary);
	return binary;
}

static struct binary *get_unreadable(struct binaries *binaries, const struct mapped_file *file,
				     const struct build_id *build_id, const char *problem)
{
	const struct file_key *key = &file->key;
	struct identity fallback;
	struct binary *binary;

	snprintf(fallback.text, sizeof(fallback.text), "[missing %llx:%llx:%llx:%llx]", key->device,
		 key->inode, key->generation, hash__bytes(file->path, strlen(file->path), 0));
	binary = binaries__get(binaries, BINARY_FILE, build_id, fallback.text,
			       mapped_file__name(file));
	if (!binary->file && binary->mode == MODE_USER)
		binary->problem = problem;
	if (!binary->path)
		binary->path = xstrdup(file->path);
	return binary;
}

/* Live, another process may yet lead to the file. A recording's files do not turn up later. */
static bool may_retry(const struct binaries *binaries, const struct files *files,
		      struct mapped_file *file)
{
	if (!files->proc)
		return !file->failures;
	if (file->failure_batch != binaries->batch)
		file->failures = 0;
	file->failure_batch = binaries->batch;
	return file->failures < MAX_FAILURES_PER_BATCH;
}

static struct binary *open_file(struct binaries *binaries, struct files *files,
				struct mapped_file *file, const struct sighting *sighting)
{
	struct build_id build_id = files__build_id(files, file);
	const char *problem;
	struct elf_file *found = files__open(files, file, sighting, &problem) ?:
					 debug_file__find_stand_in(&build_id);
	struct binary *binary;
	int root;

	if (!found) {
		file->failures++;
		return get_unreadable(binaries, file, &build_id, problem);
	}
	root = files__open_root(files, sighting);
	binary = load(binaries, found, file->kind == MAPPED_FILE ? file->path : NULL,
		      mapped_file__name(file), root < 0 ? OUR_ROOT : root);
	descriptor__close(&root);
	binary->unchecked |= file->unchecked;
	file->failures += !binary->file;
	return binary;
}

struct binary *binaries__of_file(struct binaries *binaries, struct files *files,
				 struct mapped_file *file, const struct sighting *sighting)
{
	if (file->binary && !file->binary->file && binaries->batch < file->binary->reload_batch)
		file->binary->problem =
			"its symbols do not fit beside the others; raise --max-memory";
	else if (!file->binary || (!file->binary->file && may_retry(binaries, files, file)))
		mapped_file__bind(file, open_file(binaries, files, file, sighting));
	file->binary->last_batch = binaries->batch;
	return file->binary;
}

static struct elf_file *open_dso(const struct dso *dso, const char *path)
{
	struct build_id id = build_id__parse(dso->identity);
	struct elf_file *file = path ? elf_file__open(untrusted__open(OUR_ROOT, path)) : NULL;

	if (file && !strcmp(elf_file__identity(file).text, dso->identity))
		return file;
	elf_file__close(file);
	if (!id.size)
		return NULL;
	return (path ? debug_file__find_copy(&id) : vdso__open_recorded(&id)) ?:
		       debug_file__find_stand_in(&id);
}

struct binary *binaries__of_dso(struct binaries *binaries, const struct dso *dso)
{
	struct binary *binary = binaries__find(binaries, dso->identity);

	if (!binary || !binary->file) {
		struct elf_file *file = open_dso(dso, dso->path);

		if (!file)
			return NULL;
		binary = load(binaries, file, dso->path, dso->name, OUR_ROOT);
	}
	binary->last_batch = binaries->batch;
	return binary;
}
