// SPDX-License-Identifier: GPL-2.0
/* The registry of mapped files, and the search for the very file that was mapped. */
#include "symbols/files.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>
#include "base/clock.h"
#include "symbols/debug_file.h"
#include "symbols/untrusted.h"
#include "symbols/vdso.h"

#define DELETED " (deleted)"

struct search {
	struct mapped_file *file;
	struct build_id build_id;
	bool live;
	struct elf_file *found;
	const char *problem;
};

void mapped_file__get(struct mapped_file *file)
{
	file->users++;
}

void mapped_file__bind(struct mapped_file *file, struct binary *binary)
{
	if (binary)
		binary->users++;
	if (file->binary)
		file->binary->users--;
	file->binary = binary;
}

void mapped_file__put(struct mapped_file *file)
{
	if (--file->users)
		return;
	mapped_file__bind(file, NULL);
	descriptor__close(&file->pin);
	free(file->first_status);
	free(file->copy_path);
	free(file->label);
	free(file->path);
	free(file);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

const char *mapped_file__name(const struct mapped_file *file)
{
	const char *slash = file->path[0] == '/' ? strrchr(file->path, '/') : NULL;

	return slash && slash[1] ? slash + 1 : file->path;
}

bool mapped_file__is_in_memory(const struct mapped_file *file)
{
	return starts_with(file->path, "/memfd:") || starts_with(file->path, "/dev/shm/");
}

static void put_file(void *file)
{
	mapped_file__put(file);
}

void files__init(struct files *files, const struct proc *proc)
{
	*files = (struct files){ .proc = proc, .seed = hash__random_seed() };
	registry__init(&files->by_key, sizeof(struct file_key));
	registry__init(&files->recorded_ids, sizeof(u64));
	TAILQ_INIT(&files->pinned);
}

void files__exit(struct files *files)
{
	registry__exit(&files->by_key, put_file);
	registry__exit(&files->recorded_ids, free);
}

static void unpin(struct files *files, struct mapped_file *file)
{
	if (file->pin < 0)
		return;
	TAILQ_REMOVE(&files->pinned, file, pinned);
	files->nr_pinned--;
	descriptor__close(&file->pin);
}

static void *drop_if_unmapped(void *object, void *files)
{
	struct mapped_file *file = object;

	if (file->users > 1)
		return file;
	unpin(files, file);
	mapped_file__put(file);
	return NULL;
}

void files__sweep(struct files *files)
{
	registry__sweep(&files->by_key, drop_if_unmapped, files);
}

static size_t undeleted_length(const char *path)
{
	size_t length = strlen(path), suffix = strlen(DELETED);

	return length > suffix && !strcmp(path + length - suffix, DELETED) ? length - suffix :
									     length;
}

static u64 hash_path(const struct files *files, const char *path)
{
	return hash__bytes(path, undeleted_length(path), files->seed);
}

void files__record_build_id(struct files *files, const char *path, const struct build_id *id)
{
	u64 key = hash_path(files, path);
	void **slot = registry__slot(&files->recorded_ids, &key);

	free(*slot);
	*slot = xmemdup(id, sizeof(*id));
}

struct build_id files__build_id(const struct files *files, const struct mapped_file *file)
{
	u64 key = file->key.is_32bit_vdso ? hash_path(files, "[vdso32]") : file->key.path_hash;
	const struct build_id *recorded = registry__find(&files->recorded_ids, &key);

	return recorded && !file->key.build_id.size ? *recorded : file->key.build_id;
}

static bool is_same_inode(const struct file_key *key, int fd, const struct stat *status)
{
	struct statfs filesystem;
	long generation = 0;

	/* On these, stat() shows another device than mappings do, and maybe higher inode bits. */
	if (!fstatfs(fd, &filesystem) &&
	    (filesystem.f_type == OVERLAYFS_SUPER_MAGIC || filesystem.f_type == BTRFS_SUPER_MAGIC))
		return key->inode && (u32)status->st_ino == (u32)key->inode;
	if (status->st_dev != key->device || status->st_ino != key->inode)
		return false;
	/* A deleted file's number goes to the next new one. */
	return !key->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (u32)generation == (u32)key->generation;
}

static u64 in_nanoseconds(const struct timespec *time)
{
	return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

static bool was_rewritten(const struct mapped_file *file, const struct stat *status)
{
	/* A modification time can be set to the future; a change time cannot. */
	u64 changed = in_nanoseconds(&status->st_ctim);
	u64 written = MIN(in_nanoseconds(&status->st_mtim), changed);

	if (file->first_status)
		return !file_status__same_contents(file->first_status, status);
	/* A change in the future shows only that the clock was set back. */
	return file->first_mapped && written > wall_time_of(file->first_mapped) + NS_PER_MS &&
	       changed <= clock__read(CLOCK_REALTIME);
}

static bool is_mapped_inode(struct mapped_file *file, int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !is_same_inode(&file->key, fd, &status))
		return false;
	file->rewritten |= was_rewritten(file, &status);
	if (!file->rewritten && !file->first_status)
		file->first_status = xmemdup(&status, sizeof(status));
	return !file->rewritten;
}

/* Old recordings have no inode, and a reboot can renumber devices. */
static bool may_be_recorded_file(struct mapped_file *file, int fd)
{
	struct stat status;

	file->unchecked = !fstat(fd, &status) &&
			  (!file->key.inode ||
			   (status.st_ino == file->key.inode && status.st_dev != file->key.device));
	return file->unchecked;
}

/* Takes over @fd, which may be a negative errno. Returns whether the search is over. */
static bool consider(struct search *search, int fd)
{
	const char *replaced = "the file at that path is not the one that ran";

	if (fd == -EACCES)
		search->problem = "it may not be read; run as root";
	else if (fd == -EMFILE || fd == -ENFILE)
		search->problem = "there was no descriptor left to open it; raise ulimit -n";
	else if (fd == -EINVAL)
		search->problem = replaced;
	if (fd < 0)
		return false;
	if (!search->build_id.size && !is_mapped_inode(search->file, fd) &&
	    (search->live || !may_be_recorded_file(search->file, fd))) {
		search->problem = replaced;
		close(fd);
		return false;
	}
	search->found = elf_file__open(fd);
	if (!search->found) {
		search->problem = "it is not a well-formed ELF file";
	} else if (search->build_id.size &&
		   !build_id__matches(&search->build_id, &search->found->build_id)) {
		search->problem = "the file at that path has another build id";
		elf_file__close(search->found);
		search->found = NULL;
	}
	return search->found;
}

static bool search_root(struct search *search, int process)
{
	int root = proc__open_root(process);
	bool found = root >= 0 && consider(search, untrusted__open(root, search->file->path));

	descriptor__close(&root);
	return found;
}

static bool search_processes(struct search *search, const struct proc *proc,
			     const struct sighting *sighting)
{
	char link[64];

	snprintf(link, sizeof(link), "map_files/%llx-%llx", sighting->start, sighting->end);
	for (size_t i = 0; i < NR_WITNESSES && !search->found; i++) {
		int process = proc__open_running(proc, sighting->pids[i]);

		if (process < 0)
			continue;
		if (!consider(search, untrusted__open_proc_link(process, link)) &&
		    !search_root(search, process) && !i) {
			const char *problem = search->problem;

			consider(search, untrusted__open_proc_link(process, "exe"));
			search->problem = problem;
		}
		close(process);
	}
	return search->found;
}

struct elf_file *files__open(struct files *files, struct mapped_file *file,
			     const struct sighting *sighting, const char **problem)
{
	struct search search = { file, files__build_id(files, file), files->proc, NULL,
				 files->proc ? "it was gone before it could be opened" :
					       "it is not on this machine" };

	if (file->kind == MAPPED_VDSO) {
		*problem = files->proc ? search.problem : "this machine's vDSO is another";
		if (file->pin >= 0)
			return elf_file__open(fcntl(file->pin, F_DUPFD_CLOEXEC, 0));
		return files->proc ? vdso__open_live(files->proc, sighting->pids[0],
						     sighting->start, sighting->end) :
				     vdso__open_recorded(&search.build_id);
	}
	if (file->pin >= 0)
		consider(&search, fcntl(file->pin, F_DUPFD_CLOEXEC, 0));
	if (!search.found && files->proc)
		search_processes(&search, files->proc, sighting);
	if (!search.found)
		consider(&search, untrusted__open(OUR_ROOT, file->path));
	if (!search.found && file->copy_path)
		consider(&search, untrusted__open(OUR_ROOT, file->copy_path));
	*problem = search.problem;
	return search.found ?: debug_file__find_copy(&search.build_id);
}

int files__open_root(const struct files *files, const struct sighting *sighting)
{
	int root = -ESRCH;

	for (size_t i = 0; files->proc && i < NR_WITNESSES && root < 0; i++) {
		int process = proc__open_running(files->proc, sighting->pids[i]);

		root = proc__open_root(process);
		descriptor__close(&process);
	}
	return root;
}

static void pin(struct files *files, struct mapped_file *file, const struct sighting *sighting)
{
	const char *problem;
	struct elf_file *found = files__open(files, file, sighting, &problem);

	if (!found)
		return;
	if (files->nr_pinned >= descriptor__budget())
		unpin(files, TAILQ_FIRST(&files->pinned));
	file->pin = found->fd;
	file->failures = 0;
	found->fd = -1;
	elf_file__close(found);
	TAILQ_INSERT_TAIL(&files->pinned, file, pinned);
	files->nr_pinned++;
}

static struct mapped_file *find_or_add(struct files *files, struct file_key *key, const char *path,
				       const struct build_id *build_id)
{
	struct mapped_file *file;
	void **slot;

	key->path_hash = hash_path(files, path);
	key->build_id.size = MIN(build_id->size, MAX_BUILD_ID_SIZE);
	memcpy(key->build_id.bytes, build_id->bytes, key->build_id.size);
	slot = registry__slot(&files->by_key, key);
	file = *slot;
	if (file && !file->rewritten)
		return file;
	/* The mappings of what the inode held before keep the old entry. */
	if (file) {
		unpin(files, file);
		mapped_file__put(file);
	}
	file = *slot = xcalloc(1, sizeof(*file));
	*file = (struct mapped_file){ .key = *key,
				      .kind = key->kind,
				      .path = xstrndup(path, undeleted_length(path)),
				      .users = 1,
				      .pin = -1 };
	return file;
}

static enum mapped_kind kind_of(const char *path)
{
	if (!strcmp(path, "[vdso]"))
		return MAPPED_VDSO;
	if (path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
	    starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV"))
		return MAPPED_MEMORY;
	return MAPPED_FILE;
}

static void refresh_pin(struct files *files, struct mapped_file *file,
			const struct mapping_event *event, const struct sighting *sighting)
{
	if (!file->first_mapped)
		file->first_mapped = event->time;
	if (file->pin < 0) {
		/* A scan meets the same file in thousands of processes. */
		if (event->time || !file->first_status)
			pin(files, file, sighting);
		return;
	}
	TAILQ_REMOVE(&files->pinned, file, pinned);
	TAILQ_INSERT_TAIL(&files->pinned, file, pinned);
	if (!file->key.build_id.size && event->time)
		is_mapped_inode(file, file->pin);
}

struct mapped_file *files__add(struct files *files, const struct mapping_event *event,
			       const struct sighting *sighting)
{
	struct file_key key = { .kind = kind_of(event->path) };
	struct mapped_file *file;
	bool is_new;

	if (key.kind == MAPPED_FILE && !event->build_id.size) {
		key.device = makedev(event->major, event->minor);
		key.inode = event->inode;
		key.generation = event->generation;
	}
	key.is_32bit_vdso = key.kind == MAPPED_VDSO && event->start <= UINT32_MAX;
	file = find_or_add(files, &key, event->path, &event->build_id);
	if (!sighting || !files->proc || (key.kind != MAPPED_FILE && !key.is_32bit_vdso))
		return file;
	is_new = !file->first_mapped && !file->first_status;
	refresh_pin(files, file, event, sighting);
	if (file->rewritten && !is_new) {
		file = find_or_add(files, &key, event->path, &event->build_id);
		refresh_pin(files, file, event, sighting);
	}
	return file;
}

struct mapped_file *files__add_kernel(struct files *files, enum mapped_kind kind, const char *path,
				      const struct build_id *build_id)
{
	return find_or_add(files, &(struct file_key){ .kind = kind }, path, build_id);
}
