// SPDX-License-Identifier: GPL-2.0
/* What each key does. */
#include "top/keys.h"

#include <curses.h>
#include <limits.h>
#include <string.h>

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter) - '@')
#define FAR (INT_MAX / 2)

static void move_rows(struct screen *screen, int rows)
{
	if (screen->page == PAGE_TABLE)
		browser__select(&screen->browser,
				(long)browser__place(&screen->browser)->cursor + rows);
	else if (screen->page == PAGE_SORT)
		screen->page_cursor += rows;
	else
		screen->page_first += rows;
}

static void move_pages(struct screen *screen, int pages)
{
	move_rows(screen, pages * MAX(screen->table_height - 1, 1));
}

static long position_of(const field_list *fields, const char *name)
{
	const struct field *found = fields__find(fields, name);

	return found ? found - fields->items : 0;
}

static void move_column(struct screen *screen, int step)
{
	field_list columns = screen__columns(screen);
	size_t at = position_of(&columns, screen->column) + columns.nr + step;

	if (columns.nr)
		SET_NAME(screen->column, columns.items[at % columns.nr].name);
	screen->column_moved = true;
	array__free(&columns);
}

static void sort_by_column(struct screen *screen)
{
	struct choices *choices = &screen->browser.choices;

	SET_NAME(choices->order, screen->column);
	choices->reversed = false;
	if (screen->browser.annotation)
		screen__say(screen, "Instructions stay in address order; Tab goes to a hot one.");
	else
		browser__reshape(&screen->browser);
}

static void move_sort(struct screen *screen, int step)
{
	SET_NAME(screen->column, screen->browser.choices.order);
	move_column(screen, step);
	sort_by_column(screen);
}

static void invert_sort(struct screen *screen, int argument UNUSED)
{
	screen->browser.choices.reversed ^= true;
	browser__refresh(&screen->browser);
}

static void sort_by_choice(struct screen *screen)
{
	field_list all = screen__sort_choices(screen), shown = screen__columns(screen);
	size_t at = MIN((size_t)MAX(screen->page_cursor, 0), all.nr - 1);

	if (all.nr) {
		SET_NAME(screen->column, all.items[at].name);
		if (at >= shown.nr)
			SET_NAME(screen->browser.choices.extra, screen->column);
		sort_by_column(screen);
	}
	array__free(&all);
	array__free(&shown);
}

static void toggle_page(struct screen *screen, int page)
{
	field_list columns = screen__columns(screen);

	screen->page = screen->page == (enum page)page ? PAGE_TABLE : (enum page)page;
	screen->page_first = 0;
	screen->page_cursor = position_of(&columns, screen->column);
	array__free(&columns);
}

static void enter(struct screen *screen, int argument UNUSED)
{
	const char *refusal = screen->page == PAGE_TABLE ? browser__enter(&screen->browser) : NULL;

	if (screen->page == PAGE_SORT)
		sort_by_choice(screen);
	if (refusal)
		screen__say(screen, "%s", refusal);
	screen->page = PAGE_TABLE;
}

static void go_back(struct screen *screen, int argument UNUSED)
{
	if (screen->page != PAGE_TABLE)
		screen->page = PAGE_TABLE;
	else if (*browser__place(&screen->browser)->filter)
		browser__set_filter(&screen->browser, "");
	else
		browser__leave(&screen->browser);
}

static void step_grouping(struct screen *screen, int step)
{
	browser__step_grouping(&screen->browser, step);
}

static void after_new_columns(struct screen *screen, const char *refusal)
{
	if (refusal) {
		screen__say(screen, "%s", refusal);
		return;
	}
	SET_NAME(screen->column, screen->browser.choices.order);
	browser__reshape(&screen->browser);
}

static void step_set(struct screen *screen, int step)
{
	after_new_columns(screen, choices__step_set(&screen->browser.choices, step));
}

static void pick_set(struct screen *screen, int set)
{
	after_new_columns(screen, choices__pick_set(&screen->browser.choices, set));
}

static void step_event(struct screen *screen, int argument UNUSED)
{
	after_new_columns(screen, choices__step_event(&screen->browser.choices));
}

static void step_weight(struct screen *screen, int step)
{
	choices__step_weight(&screen->browser.choices, step);
	browser__reshape(&screen->browser);
}

static void step_span(struct screen *screen, int step)
{
	screen->browser.span = (screen->browser.span + step) % NR_SPANS;
	browser__reshape(&screen->browser);
}

static void toggle_pause(struct screen *screen, int argument UNUSED)
{
	browser__set_paused(&screen->browser, !screen->browser.paused);
}

static void reset(struct screen *screen, int argument UNUSED)
{
	feed__reset(screen->browser.feed);
	screen->browser.paused = false;
	screen__say(screen, "Counting from zero.");
}

static void toggle_detail(struct screen *screen, int argument UNUSED)
{
	screen->detail = screen->shows_detail ? DETAIL_HIDDEN : DETAIL_SHOWN;
}

static void toggle_folds(struct screen *screen, int argument UNUSED)
{
	screen->browser.unfold ^= true;
	browser__refresh(&screen->browser);
}

static void select_hot(struct screen *screen, int step)
{
	browser__select_hot(&screen->browser, step);
}

static void start_filter(struct screen *screen, int argument UNUSED)
{
	screen->prompt = PROMPT_FILTER;
	SET_NAME(screen->typed, browser__place(&screen->browser)->filter);
}

static void start_save(struct screen *screen, int argument UNUSED)
{
	time_t now = time(NULL);
	struct tm parts;

	if (screen->browser.saving.profile) {
		screen__say(screen, "The last profile is still being saved.");
		return;
	}
	screen->prompt = PROMPT_SAVE;
	screen->suggested = true;
	strftime(screen->typed, sizeof(screen->typed), "top-%Y%m%d-%H%M%S.ibs",
		 localtime_r(&now, &parts));
}

static void redraw(struct screen *screen UNUSED, int argument UNUSED)
{
	clearok(curscr, true);
}

static void quit(struct screen *screen, int argument UNUSED)
{
	screen->quitting = screen->page == PAGE_TABLE;
	screen->page = PAGE_TABLE;
}

/* clang-format off */
const struct binding bindings[] = {
	{ { KEY_UP, 'k' }, move_rows, -1, false, "Up Down", "Select and follow a row" },
	{ { KEY_DOWN, 'j' }, move_rows, 1, false, NULL, NULL },
	{ { KEY_PPAGE }, move_pages, -1, false, "PgUp PgDn", "By pages; also Home, End" },
	{ { KEY_NPAGE }, move_pages, 1, false, NULL, NULL },
	{ { KEY_HOME }, move_rows, -FAR, false, NULL, NULL },
	{ { KEY_END }, move_rows, FAR, false, NULL, NULL },
	{ { KEY_LEFT }, move_column, -1, false, "Left Right", "Select a column" },
	{ { KEY_RIGHT }, move_column, 1, false, NULL, NULL },
	{ { '\r', '\n', KEY_ENTER, 'a' }, enter, 0, false, "Enter a", "Open: functions, code" },
	{ { ESCAPE, KEY_BACKSPACE, DELETE }, go_back, 0, false, "Esc", "Back, or drop the filter" },
	{ { 's', KEY_F(6) }, toggle_page, PAGE_SORT, false, "s F6", "Sort by any column" },
	{ { '<', ',' }, move_sort, -1, false, "< >", "Sort by the next column" },
	{ { '>', '.' }, move_sort, 1, false, NULL, NULL },
	{ { 'I' }, invert_sort, 0, false, "I", "Invert the order" },
	{ { 'g' }, step_grouping, 1, false, "g G", "Group by something else" },
	{ { 'G' }, step_grouping, -1, false, NULL, NULL },
	{ { 'c' }, step_set, 1, false, "c C 1-6", "Switch the column set" },
	{ { 'C' }, step_set, -1, false, NULL, NULL },
	{ { '1' }, pick_set, 0, false, NULL, NULL },
	{ { '2' }, pick_set, 1, false, NULL, NULL },
	{ { '3' }, pick_set, 2, false, NULL, NULL },
	{ { '4' }, pick_set, 3, false, NULL, NULL },
	{ { '5' }, pick_set, 4, false, NULL, NULL },
	{ { '6' }, pick_set, SET_FETCH, false, NULL, NULL },
	{ { 'w' }, step_weight, 1, false, "w W", "Change the weight" },
	{ { 'W' }, step_weight, -1, false, NULL, NULL },
	{ { '/', '\\', KEY_F(3), KEY_F(4) }, start_filter, 0, false, "/ F4", "Filter: hash, mem=dram" },
	{ { 't' }, step_span, 1, true, "t", "Time: 5 s, interval, all" },
	{ { 'e' }, step_event, 0, false, "e", "Switch the event" },
	{ { 'd' }, toggle_detail, 0, false, "d", "Show or hide details" },
	{ { '\t' }, select_hot, 1, false, "Tab", "Next hot instruction" },
	{ { KEY_BTAB }, select_hot, -1, false, NULL, NULL },
	{ { 'u' }, toggle_folds, 0, false, "u", "Unfold cold instructions" },
	{ { 'p', ' ', 'Z' }, toggle_pause, 0, true, "p Space", "Pause; sampling goes on" },
	{ { 'r', 'z' }, reset, 0, true, "r z", "Reset the counts" },
	{ { 'o', 'S', KEY_F(2) }, start_save, 0, false, "o F2", "Save the profile" },
	{ { 'n' }, toggle_page, PAGE_NOTICES, false, "n", "Read the notices" },
	{ { '?', 'h', KEY_F(1) }, toggle_page, PAGE_HELP, false, "? h F1", "This help" },
	{ { CONTROL('L') }, redraw, 0, false, NULL, NULL },
	{ { 'q', 'Q', KEY_F(10) }, quit, 0, false, "q F10", "Quit" },
	{ { 0 }, NULL, 0, false, NULL, NULL },
};
/* clang-format on */

static void edit_typed(struct screen *screen, int key)
{
	char *typed = screen->typed;
	size_t length = strlen(typed);

	if (key == KEY_BACKSPACE || key == DELETE || key == CONTROL('H')) {
		/* A character of UTF-8 goes whole. */
		while (length && (typed[--length] & 0xc0) == 0x80)
			;
	} else if (key == CONTROL('U') || key == ESCAPE) {
		length = 0;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(screen->typed)) {
		length = screen->suggested ? 0 : length;
		typed[length++] = (char)key;
	}
	typed[length] = '\0';
	screen->suggested = false;
}

static void handle_prompt_key(struct screen *screen, int key)
{
	struct browser *browser = &screen->browser;
	bool accepted = key == '\r' || key == '\n' || key == KEY_ENTER;

	edit_typed(screen, key);
	if (screen->prompt == PROMPT_FILTER) {
		browser__set_filter(browser, screen->typed);
	} else if (accepted && *screen->typed) {
		saving__start(&browser->saving, browser->feed, browser__whole_profile(browser),
			      screen->typed);
		screen__say(screen, "Saving...");
	}
	if (accepted || key == ESCAPE)
		screen->prompt = PROMPT_NONE;
}

static const struct binding *find_binding(int key)
{
	for (const struct binding *binding = bindings; key && binding->act; binding++) {
		for (size_t i = 0; i < ARRAY_SIZE(binding->keys); i++) {
			if (binding->keys[i] == key)
				return binding;
		}
	}
	return NULL;
}

static bool works_on_pages(const struct binding *binding)
{
	return binding->act == move_rows || binding->act == move_pages ||
	       binding->act == move_column || binding->act == enter || binding->act == go_back ||
	       binding->act == toggle_page || binding->act == quit || binding->act == redraw;
}

void screen__handle_key(struct screen *screen, int key)
{
	const struct binding *binding = find_binding(key);

	if (key == KEY_RESIZE)
		return;
	*screen->message = '\0';
	screen->column_moved = false;
	if (screen->prompt != PROMPT_NONE && key != KEY_UP && key != KEY_DOWN) {
		handle_prompt_key(screen, key);
		return;
	}
	if (!binding)
		return;
	if (!works_on_pages(binding))
		screen->page = PAGE_TABLE;
	if (binding->live_only && !browser__is_live(&screen->browser))
		screen__say(screen, "That key is for live samples, and this is a file.");
	else
		binding->act(screen, binding->argument);
}
