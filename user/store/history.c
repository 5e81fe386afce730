// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a store within its time and size. It uses a write-ahead log, which lets readers in
 * beside the writer and, unlike a rollback journal, needs no repair after a kill.
 *
 * The cap is shared out beforehand: SQLite holds the file to three quarters, and no transaction
 * starts unless the log has room for it in the rest.
 */
#include "store/history.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "store/coarsen.h"
#include "store/store.h"
#include "store/window.h"

/* What a transaction may touch besides its rows: the edges and inner pages of every table. */
#define EDGE_BYTES (448ULL << 10)
#define INDEX_BYTES (64ULL << 10) /* the -shm of a small store */
#define ROOM_FOR_SPLITS (2ULL * NR_SCHEMA_TABLES * STORE_PAGE_BYTES)
#define MEMORY_PER_FILE_BYTE 5 /* at most, for the same rows */
#define MAX_MERGES_PER_APPEND 8
#define WRITER_PATIENCE_MS 100
#define CLOCK_JITTER_NS NS_PER_SECOND

struct history {
	struct database db;
	char *path;
	int lock, log;
	struct history_config config;
	u64 max_file_bytes, max_log_bytes, max_window_bytes;
	span_list spans;
	u64 merge_floor_ns; /* past a window that could not be read */
	u64 merged, dropped;
	/* A clock that jumps ahead must not age the whole history at once. */
	s64 clock_offset_ns;
	u64 jumped_ns, jumped_at_ns;
};

static u64 file_bytes(const struct history *history, const char *suffix)
{
	char *path = xasprintf("%s%s", history->path, suffix);
	struct stat status;
	u64 bytes = stat(path, &status) ? 0 : status.st_size;

	free(path);
	return bytes;
}

/* Fails while a reader needs the log, or the disk is full. Then the log just stays. */
static int empty_log(struct history *history)
{
	return sqlite3_wal_checkpoint_v2(history->db.sqlite, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
					 NULL);
}

/* For a transaction that writes or deletes @bytes. */
static int begin(struct history *history, u64 bytes, struct error *error)
{
	int result = empty_log(history);
	u64 logged = file_bytes(history, "-wal");

	if (result && logged + bytes + EDGE_BYTES > history->max_log_bytes) {
		if (result != SQLITE_BUSY)
			return database__fail(&history->db, error);
		return error__set(
			error, EBUSY,
			"cannot write '%s' within its disk cap while a reader holds on to it. End that reader.",
			history->path);
	}
	return database__run(&history->db, error, "BEGIN IMMEDIATE");
}

static int finish(struct history *history, int err, struct error *error)
{
	struct error ignored;

	err = err ?: database__run(&history->db, error, "COMMIT");
	if (!sqlite3_get_autocommit(history->db.sqlite))
		database__run(&history->db, &ignored, "ROLLBACK");
	/* Should this fail, so will the next change. */
	database__list_windows(&history->db, &history->spans, &ignored);
	return err;
}

static int write_window(struct history *history, struct span *span, const struct profile *profile,
			struct error *error)
{
	struct profile *smaller = window__size(profile) > history->max_window_bytes ?
					  coarsen__shrink(profile, history->max_window_bytes) :
					  NULL;
	int err;

	span->id = 1;
	array__for_each(other, &history->spans)
		span->id = MAX(span->id, other->id + 1);
	err = window__write(&history->db, span, smaller ?: profile, error);
	profile__free(smaller);
	return err;
}

static int drop_oldest(struct history *history, struct error *error)
{
	struct span oldest = history->spans.items[0];
	int err = begin(history, oldest.bytes, error) ?:
			  window__delete(&history->db, oldest.id, error);

	err = finish(history, err, error);
	history->dropped += !err;
	return err;
}

static int merge(struct history *history, size_t first, size_t nr, struct error *error)
{
	const struct span *parts = &history->spans.items[first];
	struct span whole = { .start_ns = parts[0].start_ns, .end_ns = parts[nr - 1].end_ns };
	struct profile *sum = profile__new(parts[0].keep);
	u64 bytes = 0;
	int err;

	for (size_t i = 0; i < nr; i++)
		bytes += parts[i].bytes;
	sum->max_bytes = history->config.max_memory_bytes / 2;
	err = begin(history, bytes + MIN(bytes, history->max_window_bytes), error) ?:
		      window__read(&history->db, parts, nr, NULL, sum, error);
	if (err == -EBADMSG)
		history->merge_floor_ns = parts[0].start_ns + 1;
	for (size_t i = 0; i < nr && !err; i++)
		err = window__delete(&history->db, parts[i].id, error);
	err = finish(history, err ?: write_window(history, &whole, sum, error), error);
	profile__free(sum);
	history->merged += err ? 0 : nr - 1;
	return err;
}

/* Merges one group, and returns whether it did. */
static bool merge_some(struct history *history, u64 now_ns, u64 max_bytes,
		       size_t (*choose)(const span_list *, const struct coarsening *, size_t *))
{
	struct coarsening rules = { now_ns, history->merge_floor_ns, max_bytes };
	size_t first = 0, nr = choose(&history->spans, &rules, &first);
	struct error ignored;

	return nr && !merge(history, first, nr, &ignored);
}

static int count_pages(struct history *history, s64 *all, s64 *unused, struct error *error)
{
	*unused = 0;
	return database__number(&history->db, "PRAGMA page_count", all, error) ?:
		       database__number(&history->db, "PRAGMA freelist_count", unused, error);
}

static int make_room(struct history *history, u64 bytes, u64 now_ns, struct error *error)
{
	for (int merges = 0; history->spans.nr; merges++) {
		s64 all, unused;
		int err = count_pages(history, &all, &unused, error);

		if (err || (history->spans.nr < MAX_WINDOWS &&
			    (all - unused) * STORE_PAGE_BYTES + bytes <= history->max_file_bytes))
			return err;
		if (merges < MAX_MERGES_PER_APPEND &&
		    merge_some(history, now_ns, 2 * history->max_window_bytes, coarsen__for_room))
			continue;
		err = drop_oldest(history, error);
		if (err)
			return err;
	}
	return 0;
}

/* Gives unused pages back to the disk, if they are many or the cap was lowered. */
static int trim_file(struct history *history, struct error *error)
{
	s64 most = (s64)(history->max_file_bytes / STORE_PAGE_BYTES), all, unused;
	int err;

	while (!(err = count_pages(history, &all, &unused, error)) && unused &&
	       (all > most || unused > all / 4 + NR_SCHEMA_TABLES)) {
		s64 before = all;

		err = begin(history, 3 * history->max_window_bytes, error) ?:
			      database__run(&history->db, error, "PRAGMA incremental_vacuum(%llu)",
					    history->max_window_bytes / STORE_PAGE_BYTES);
		err = finish(history, err, error) ?: count_pages(history, &all, &unused, error);
		if (err || all == before)
			break;
	}
	return err ?: database__run(&history->db, error, "PRAGMA max_page_count = %lld", most);
}

static void watch_clock(struct history *history)
{
	u64 uptime = clock__read(CLOCK_BOOTTIME);
	s64 offset = (s64)(clock__read(CLOCK_REALTIME) - uptime);

	if (uptime - history->jumped_at_ns > history->config.retention_ns)
		history->jumped_ns = 0;
	if (history->clock_offset_ns && offset - history->clock_offset_ns > (s64)CLOCK_JITTER_NS) {
		history->jumped_ns += offset - history->clock_offset_ns;
		history->jumped_at_ns = uptime;
	}
	history->clock_offset_ns = offset;
}

/* What fails here is tried again after the next window. */
static void age(struct history *history, u64 now_ns)
{
	/* Age alone should cost no name, so merge only what fits both the memory and a window. */
	u64 lossless_bytes = MIN(history->max_window_bytes,
				 history->config.max_memory_bytes / 2 / MEMORY_PER_FILE_BYTE);
	struct error ignored;

	watch_clock(history);
	now_ns -= MIN(now_ns, history->jumped_ns);
	while (history->spans.nr &&
	       history->spans.items[0].end_ns + history->config.retention_ns < now_ns) {
		if (drop_oldest(history, &ignored))
			break;
	}
	for (int merges = 0; merges < MAX_MERGES_PER_APPEND; merges++) {
		if (!merge_some(history, now_ns, lossless_bytes, coarsen__by_age))
			break;
	}
	trim_file(history, &ignored);
	empty_log(history);
}

/* The present clock is taken to be right, so that "ten minutes ago" stays true after a jump. */
static int avoid_overlap(struct history *history, struct span *span, struct error *error)
{
	u64 latest = history->spans.nr ? history->spans.items[history->spans.nr - 1].end_ns : 0;
	u64 overlap = latest - MIN(latest, span->start_ns);

	if (!overlap)
		return 0;
	if (overlap < CLOCK_JITTER_NS && latest < span->end_ns) {
		span->start_ns = latest;
		return 0;
	}
	return database__run(
		&history->db, error,
		"UPDATE windows SET start_ns = max(start_ns - %llu, 0), end_ns = max(end_ns - %llu, 0)",
		overlap, overlap);
}

int history__append(struct history *history, const struct profile *window, u64 end_ns,
		    struct error *error)
{
	struct span span = { .start_ns = end_ns - MIN(end_ns, window->origin.duration_ns),
			     .end_ns = end_ns,
			     .bytes = MIN(window__size(window), history->max_window_bytes) };
	int err;

	if (!window->nr_events)
		return error__set(error, EINVAL, "cannot store a window that has no event.");
	err = database__list_windows(&history->db, &history->spans, error) ?:
		      make_room(history, span.bytes + span.bytes / 4 + ROOM_FOR_SPLITS, end_ns,
				error);
	if (!err)
		err = begin(history, span.bytes, error) ?: avoid_overlap(history, &span, error);
	err = finish(history, err ?: write_window(history, &span, window, error), error);
	age(history, end_ns);
	return err;
}

static int take_lock(struct history *history, struct error *error)
{
	char start[16];
	struct stat status;

	history->lock =
		open(history->path,
		     O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644);
	if (history->lock < 0 || fstat(history->lock, &status))
		return error__set(
			error, errno,
			"cannot write '%s': %m. Give --store a file, not a link, in a folder that you can write to.",
			history->path);
	if (!S_ISREG(status.st_mode) ||
	    (status.st_size && (read(history->lock, start, sizeof(start)) != sizeof(start) ||
				!store__has_magic(start, sizeof(start)))))
		return error__set(error, ENOEXEC,
				  "'%s' is not an ibsprof store. Give --store another name.",
				  history->path);
	if (flock(history->lock, LOCK_EX | LOCK_NB))
		return error__set(
			error, errno,
			"another ibsprof is writing '%s'. Stop it, or give --store another name.",
			history->path);
	return 0;
}

static int create_if_empty(struct history *history, struct error *error)
{
	struct database *db = &history->db;
	s64 pages, changes;
	int err = database__number(db, "PRAGMA page_count", &pages, error) ?:
			  database__number(db, "PRAGMA schema_version", &changes, error);

	/* Setting auto_vacuum writes the first page, which a kill may have left alone. */
	if (err || pages > 1 || changes)
		return err;
	err = database__run(db, error,
			    "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN",
			    STORE_PAGE_BYTES);
	return finish(history, err ?: database__create_tables(db, error), error);
}

/* A saved profile has the same tables, but cannot give pages back. */
static int refuse_profile(struct history *history, struct error *error)
{
	s64 vacuum, page_bytes;
	int err = database__number(&history->db, "PRAGMA auto_vacuum", &vacuum, error) ?:
			  database__number(&history->db, "PRAGMA page_size", &page_bytes, error);

	if (!err && (!vacuum || page_bytes != STORE_PAGE_BYTES))
		return error__set(
			error, ENOEXEC,
			"'%s' is a saved profile, not a store. Give --store another name.",
			history->path);
	return err;
}

static int open_database(struct history *history, struct error *error)
{
	struct database *db = &history->db;
	int keep_log = 1, err = database__open_for_writing(db, history->path, error);

	if (err)
		return err;
	sqlite3_busy_timeout(db->sqlite, 50 * WRITER_PATIENCE_MS);
	/* A reader who cannot write to the folder needs the -wal and -shm to be there. */
	sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log);
	err = create_if_empty(history, error) ?: database__check_format(db, error);
	if (!err)
		err = refuse_profile(history, error);
	if (!err)
		err = database__run(
			db, error,
			"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA secure_delete = OFF; PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY");
	sqlite3_busy_timeout(db->sqlite, WRITER_PATIENCE_MS);
	return err ?: database__list_windows(db, &history->spans, error);
}

static void share_out(struct history *history, const struct history_config *config)
{
	u64 rest;

	history->config.retention_ns = config->retention_ns ?: DEFAULT_RETENTION_NS;
	history->config.max_disk_bytes = config->max_disk_bytes ?: DEFAULT_HISTORY_DISK_BYTES;
	history->config.max_memory_bytes = config->max_memory_bytes ?: DEFAULT_HISTORY_MEMORY_BYTES;
	rest = history->config.max_disk_bytes - EDGE_BYTES - INDEX_BYTES;
	history->max_file_bytes = rest / 4 * 3;
	history->max_window_bytes = rest / 16;
	/* A merge deletes two windows' worth and writes one. The fourth is for headers. */
	history->max_log_bytes = 3 * history->max_window_bytes + EDGE_BYTES;
}

int history__open(const char *path, const struct history_config *config, struct history **out,
		  struct error *error)
{
	struct history *history;
	int err;

	if (config->max_disk_bytes && config->max_disk_bytes < MIN_HISTORY_DISK_BYTES)
		return error__usage(error, "a store's disk cap must be at least %llu MB.",
				    MIN_HISTORY_DISK_BYTES >> 20);
	history = xcalloc(1, sizeof(*history));
	history->path = xstrdup(path);
	history->log = -1;
	share_out(history, config);
	watch_clock(history);
	err = take_lock(history, error) ?: open_database(history, error);
	if (err) {
		history__close(history);
		return err;
	}
	history->log = database__open_log(path);
	if (history->log >= 0)
		flock(history->log, LOCK_SH);
	/* For a lowered cap. A full disk is no reason not to start. */
	if (!make_room(history, 0, clock__read(CLOCK_REALTIME), error))
		trim_file(history, error);
	empty_log(history);
	*out = history;
	return 0;
}

void history__close(struct history *history)
{
	if (!history)
		return;
	database__close(&history->db);
	if (history->lock >= 0)
		close(history->lock);
	if (history->log >= 0)
		close(history->log);
	array__free(&history->spans);
	free(history->path);
	free(history);
}

void history__status(const struct history *history, struct history_status *status)
{
	const span_list *spans = &history->spans;

	*status = (struct history_status){
		.windows = spans->nr,
		.disk_bytes = file_bytes(history, "") + file_bytes(history, "-wal") +
			      file_bytes(history, "-shm"),
		.since_ns = spans->nr ? spans->items[0].start_ns : 0,
		.until_ns = spans->nr ? spans->items[spans->nr - 1].end_ns : 0,
		.merged = history->merged,
		.dropped = history->dropped,
	};
}
