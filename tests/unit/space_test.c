// SPDX-License-Identifier: GPL-2.0
/* Address spaces and processes over time, against a model that remembers every page's history. */
#include <stdio.h>
#include <string.h>
#include "unit.h"
#include "symbols/state.h"

#define PAGE 4096ULL
#define NR_PAGES 24
#define NR_FILES 3
#define NR_PIDS 4
#define NR_STEPS 400
#define STEPS_PER_BATCH 10
#define LARGE_SPACE_PAGES 50000

struct page {
	int file; /* 0 if unmapped */
	u64 offset;
};

struct world {
	struct page pages[NR_PIDS + 1][NR_PAGES];
};

static const char *const paths[] = { NULL, "/none/a", "/none/b", "/none/c" };

static void map_pages(struct symbols *symbols, s32 pid, u64 time, u64 first, u64 nr,
		      struct page page)
{
	symbols__on_mapping(symbols, &(struct mapping_event){ .pid = pid,
							      .tid = pid,
							      .time = time,
							      .start = first * PAGE,
							      .length = nr * PAGE,
							      .offset = page.offset * PAGE,
							      .inode = page.file,
							      .executable = true,
							      .path = paths[page.file] });
}

static void take_step(struct symbols *symbols, struct world *world, u64 time, u64 *seed)
{
	s32 pid = 1 + (s32)random__below(seed, NR_PIDS);
	u64 first = random__below(seed, NR_PAGES), nr = 1 + random__below(seed, NR_PAGES - first);
	struct page page = { 1 + (int)random__below(seed, NR_FILES),
			     first + random__below(seed, 2) };
	s32 parent = pid % NR_PIDS + 1;

	switch (random__below(seed, 12)) {
	case 0:
		symbols__on_comm(symbols, pid, pid, time, "program", true);
		memset(world->pages[pid], 0, sizeof(world->pages[pid]));
		break;
	case 1:
		symbols__on_exit(symbols, pid, pid, time);
		symbols__on_fork(symbols, pid, pid, parent, time);
		memcpy(world->pages[pid], world->pages[parent], sizeof(world->pages[pid]));
		break;
	default:
		map_pages(symbols, pid, time, first, nr, page);
		for (u64 i = 0; i < nr; i++)
			world->pages[pid][first + i] = (struct page){ page.file, page.offset + i };
	}
}

static const struct mapping *find(struct symbols *symbols, s32 pid, u64 address, u64 time)
{
	struct process *process = processes__at(&symbols->processes, pid, time, NULL);

	return processes__find_mapping(&symbols->processes, process, address, time);
}

/* Nothing can have run in a page before it was first mapped, so that is not checked. */
static void check_world(struct symbols *symbols, const struct world *world, u64 time, bool is_now)
{
	for (s32 pid = 1; pid <= NR_PIDS; pid++) {
		for (u64 number = 0; number < NR_PAGES; number++) {
			const struct page *page = &world->pages[pid][number];
			const struct mapping *found = find(symbols, pid, number * PAGE + 7, time);

			if (!page->file) {
				assert_true(!is_now || !found);
				continue;
			}
			assert_non_null(found);
			assert_string_equal(found->file->path, paths[page->file]);
			assert_int_equal(number * PAGE - found->start + found->offset,
					 page->offset * PAGE);
		}
	}
}

TEST(every_recent_moment_has_its_own_mappings)
{
	struct world *history = xcalloc(NR_STEPS + 1, sizeof(*history));

	for (u64 round = 0; round < 10; round++) {
		struct symbols *symbols = symbols__new(&(struct symbols_config){ 0 });
		struct profile *profile = profile__new(0);
		u64 seed = round << 32;

		for (u64 time = 1; time <= NR_STEPS; time++) {
			history[time] = history[time - 1];
			take_step(symbols, &history[time], time, &seed);
			if (time % STEPS_PER_BATCH)
				continue;
			for (u64 back = 0; back < MIN(time, 2ULL * STEPS_PER_BATCH); back++)
				check_world(symbols, &history[time - back], time - back, !back);
			symbols__end_batch(symbols, profile);
		}
		symbols__free(symbols);
		profile__free(profile);
	}
	free(history);
}

TEST(a_process_lives_as_long_as_any_thread)
{
	struct symbols *symbols = symbols__new(&(struct symbols_config){ 0 });
	struct profile *profile = profile__new(0);

	map_pages(symbols, 7, 1, 1, 1, (struct page){ 1, 0 });
	symbols__on_fork(symbols, 7, 8, 7, 2);
	symbols__on_exit(symbols, 7, 7, 3);
	for (int batch = 0; batch < 5; batch++)
		symbols__end_batch(symbols, profile);
	assert_non_null(find(symbols, 7, PAGE, 4));
	symbols__on_exit(symbols, 7, 8, 5);
	for (int batch = 0; batch <= GRACE_BATCHES; batch++)
		symbols__end_batch(symbols, profile);
	assert_null(find(symbols, 7, PAGE, 4));
	symbols__free(symbols);
	profile__free(profile);
}

static void live_briefly(struct symbols *symbols, struct profile *profile, s32 pid)
{
	struct raw_count count = { .sums.samples = 1, .time = pid, .pid = pid, .ip = PAGE };
	char name[32];

	snprintf(name, sizeof(name), "/none/%d", pid);
	symbols__on_fork(symbols, pid, pid, 1, pid);
	symbols__on_comm(symbols, pid, pid, pid, "brief", true);
	symbols__on_mapping(symbols, &(struct mapping_event){ .pid = pid,
							      .time = pid,
							      .start = PAGE,
							      .length = PAGE,
							      .inode = pid,
							      .executable = true,
							      .path = name });
	symbols__on_kernel_symbol(symbols, pid, -PAGE * pid, 64, name, false);
	symbols__on_kernel_symbol(symbols, pid + 1, -PAGE * pid, 64, name, true);
	symbols__count(symbols, profile, &count);
	symbols__on_exit(symbols, pid, pid, pid);
}

TEST(endless_churn_leaves_the_tables_flat)
{
	struct symbols *symbols = symbols__new(&(struct symbols_config){ 0 });

	for (s32 pid = 2, batch = 0; batch < 200; batch++) {
		struct profile *profile = profile__new(0);

		for (int i = 0; i < 100; i++)
			live_briefly(symbols, profile, pid++);
		symbols__end_batch(symbols, profile);
		profile__free(profile);
		assert_in_range(symbols->processes.by_pid.table.nr, 100, 500);
		assert_in_range(symbols->files.by_key.table.nr, 100, 1000);
		assert_in_range(symbols->binaries.by_identity.table.nr, 100, 5000);
	}
	symbols__free(symbols);
}

TEST(mappings_that_are_never_replaced_do_not_pile_up)
{
	struct symbols *symbols = symbols__new(&(struct symbols_config){ .keep = KEEP_DATA });
	struct mapping_event data = { .pid = 7, .time = 2, .length = PAGE, .path = "//anon" };

	map_pages(symbols, 7, 1, 1, 1, (struct page){ 1, 0 });
	for (u64 i = 0; i < MAX_MAPPINGS + 100; i++) {
		data.start = (2 + i) * PAGE;
		symbols__on_mapping(symbols, &data);
	}
	assert_in_range(symbols->processes.nr_mappings, 2, 200);
	assert_non_null(find(symbols, 7, PAGE, 2));
	assert_non_null(find(symbols, 7, data.start, 2));
	symbols__free(symbols);
}

/* Each child replaces another of the parent's pages. */
static struct symbols *fork_large_space(s32 nr_children)
{
	struct symbols *symbols = symbols__new(&(struct symbols_config){ 0 });

	for (u64 page = LARGE_SPACE_PAGES; page; page--)
		map_pages(symbols, 1, 1, page, 1, (struct page){ 1, 0 });
	for (s32 pid = 2; pid < 2 + nr_children; pid++) {
		symbols__on_fork(symbols, pid, pid, 1, 2);
		map_pages(symbols, pid, 3, pid, 1, (struct page){ 2, 0 });
	}
	return symbols;
}

TEST(forks_share_what_they_have_not_changed)
{
	struct symbols *symbols = fork_large_space(1000);

	assert_in_range(symbols->processes.nr_mappings, LARGE_SPACE_PAGES, 3 * LARGE_SPACE_PAGES);
	for (s32 pid = 2; pid < 1000; pid++) {
		assert_string_equal(find(symbols, pid, pid * PAGE, 3)->file->path, paths[2]);
		assert_string_equal(find(symbols, pid, pid * PAGE, 2)->file->path, paths[1]);
		assert_string_equal(find(symbols, pid + 1, pid * PAGE, 3)->file->path, paths[1]);
		assert_string_equal(find(symbols, 1, pid * PAGE, 3)->file->path, paths[1]);
	}
	processes__exit(&symbols->processes);
	assert_int_equal(symbols->processes.nr_mappings, 0);
	symbols__free(symbols);
}

TEST(mappings_are_bounded_in_all)
{
	const s32 nr_children = MAX_TOTAL_MAPPINGS / 4;
	struct symbols *symbols = fork_large_space(nr_children);
	struct profile *profile = profile__new(0);

	symbols__end_batch(symbols, profile);
	assert_in_range(symbols->processes.nr_mappings, 0, MAX_TOTAL_MAPPINGS + 1000);
	assert_string_equal(find(symbols, 2, 2 * PAGE, 3)->file->path, paths[2]);
	assert_null(find(symbols, nr_children, PAGE, 3));
	assert_int_equal(profile->notices.nr, 1);
	symbols__free(symbols);
	profile__free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_recent_moment_has_its_own_mappings),
		cmocka_unit_test(a_process_lives_as_long_as_any_thread),
		cmocka_unit_test(endless_churn_leaves_the_tables_flat),
		cmocka_unit_test(mappings_that_are_never_replaced_do_not_pile_up),
		cmocka_unit_test(forks_share_what_they_have_not_changed),
		cmocka_unit_test(mappings_are_bounded_in_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
