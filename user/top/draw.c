// SPDX-License-Identifier: GPL-2.0
/* Laying the screen out, and its last two lines. */
#include <string.h>
#include "top/screen.h"

#define MIN_HEIGHT_FOR_DETAIL 22
#define MIN_HEIGHT_FOR_STATUS 8

struct hint {
	const char *key, *label;
	int rank; /* the highest goes first in a narrow window */
	enum {
		ALWAYS,
		LIVE,
		BELOW,
		ROWS,
		CODE,
		EVENTS
	} when;
};

static const struct hint table_hints[] = {
	{ "?", "Help", 0, ALWAYS },    { "Enter", "Open", 2, ROWS }, { "Esc", "Back", 1, BELOW },
	{ "Tab", "Hot", 3, CODE },     { "s", "Sort", 3, ROWS },     { "g", "Group", 3, ROWS },
	{ "c", "Columns", 3, ALWAYS }, { "w", "Weight", 5, ALWAYS }, { "/", "Filter", 4, ALWAYS },
	{ "u", "Unfold", 6, CODE },    { "t", "Time", 8, LIVE },     { "e", "Event", 7, EVENTS },
	{ "d", "Detail", 10, ALWAYS }, { "p", "Pause", 6, LIVE },    { "r", "Reset", 7, LIVE },
	{ "o", "Save", 9, ALWAYS },    { "q", "Quit", 0, ALWAYS },   { NULL, NULL, 0, ALWAYS },
};

static const struct hint page_hints[][4] = {
	[PAGE_HELP] = { { "Esc", "Back", 0, ALWAYS },
			{ "Up Down", "Scroll", 1, ALWAYS },
			{ "Left Right", "Explain another column", 2, ALWAYS } },
	[PAGE_NOTICES] = { { "Esc", "Back", 0, ALWAYS }, { "Up Down", "Scroll", 1, ALWAYS } },
	[PAGE_SORT] = { { "Enter", "Sort", 0, ALWAYS },
			{ "Up Down", "Choose", 2, ALWAYS },
			{ "Esc", "Back", 1, ALWAYS } },
};

static const struct hint prompt_hints[] = {
	{ "Enter", "Done", 0, ALWAYS },
	{ "Esc", "Cancel", 0, ALWAYS },
	{ NULL, NULL, 0, ALWAYS },
};

static bool hint__applies(const struct hint *hint, const struct browser *browser, int max_rank)
{
	const bool holds[] = {
		[ALWAYS] = true,
		[LIVE] = browser__is_live(browser),
		[BELOW] = browser->depth,
		[ROWS] = !browser->annotation,
		[CODE] = browser->annotation,
		[EVENTS] = browser->config->profile->nr_events > 1,
	};

	return hint->rank <= max_rank && holds[hint->when];
}

static int hints__width(const struct hint *hints, const struct browser *browser, int max_rank)
{
	int width = -1;

	for (const struct hint *hint = hints; hint->key; hint++) {
		if (hint__applies(hint, browser, max_rank))
			width += (int)(strlen(hint->key) + strlen(hint->label)) + 2;
	}
	return width;
}

static const struct hint *screen__hints(const struct screen *screen)
{
	if (screen->prompt != PROMPT_NONE)
		return prompt_hints;
	return screen->page == PAGE_TABLE ? table_hints : page_hints[screen->page];
}

static void screen__draw_hints(const struct screen *screen, struct pen pen)
{
	const struct hint *hints = screen__hints(screen);
	int max_rank = ARRAY_SIZE(table_hints);
	bool roomy = hints__width(hints, &screen->browser, max_rank) + max_rank <= pen__room(&pen);

	while (max_rank && hints__width(hints, &screen->browser, max_rank) > pen__room(&pen))
		max_rank--;
	for (const struct hint *hint = hints; hint->key; hint++) {
		if (!hint__applies(hint, &screen->browser, max_rank))
			continue;
		pen__put(&pen, INK_KEY, hint->key);
		pen__printf(&pen, INK_BAR, " %s %s", hint->label, roomy ? " " : "");
	}
	pen__pad(&pen, INK_BAR, pen.end);
}

static void screen__draw_prompt(const struct screen *screen, struct pen *pen)
{
	char *typed = text__clean(screen->typed);
	bool filter = screen->prompt == PROMPT_FILTER;

	pen__put(pen, INK_ACCENT, filter ? "Filter: " : "Save as: ");
	pen__put_name(pen, screen->suggested ? INK_DIM : INK_BOLD, typed, pen__room(pen) - 1);
	pen__put(pen, INK_SELECTED, " ");
	if (filter && !*typed)
		pen__put(pen, INK_DIM, " part of a name, or as in mem=dram or comm!=cc1");
	free(typed);
}

static void screen__explain_column(const struct screen *screen, struct pen *pen)
{
	field_list columns = screen__columns(screen);
	const struct field *field = fields__find(&columns, screen->column);

	if (field) {
		pen__printf(pen, INK_ACCENT, "%s ", field->name);
		pen__put_sentence(pen, INK_PLAIN, field->column->help);
	}
	array__free(&columns);
}

static void screen__draw_status(const struct screen *screen, struct pen pen)
{
	const struct browser *browser = &screen->browser;
	word_list notices = screen__notices(screen);

	if (screen->prompt) {
		screen__draw_prompt(screen, &pen);
	} else if (*screen->message) {
		pen__put_sentence(&pen, INK_WARM, screen->message);
	} else if (*browser->filter_error.message) {
		pen__put_sentence(&pen, INK_WARM, browser->filter_error.message);
	} else if (!screen->page && notices.nr && !screen->column_moved) {
		pen__printf(&pen, INK_ALERT, " %zu notice%s (n) ", notices.nr,
			    notices.nr == 1 ? "" : "s");
		pen__put(&pen, INK_PLAIN, " ");
		pen__put_sentence(&pen, INK_PLAIN, notices.items[notices.nr - 1]);
	} else if (!screen->page) {
		screen__explain_column(screen, &pen);
	}
	words__free(&notices);
}

static struct area take_bottom(struct area *area, int height)
{
	area->height -= height;
	return (struct area){ area->y + area->height, area->x, height, area->width };
}

void screen__draw(struct screen *screen)
{
	struct canvas *canvas = &screen->canvas;
	struct area rest;
	int used;

	canvas__begin(canvas);
	rest = (struct area){ 0, 0, canvas->height, canvas->width };
	if (rest.height > 3)
		screen__draw_hints(screen, canvas__pen(canvas, take_bottom(&rest, 1), 0));
	if (canvas->height >= MIN_HEIGHT_FOR_STATUS || screen->prompt)
		screen__draw_status(screen, canvas__pen(canvas, take_bottom(&rest, 1), 0));
	used = screen__draw_header(screen, rest);
	rest.y += used;
	rest.height -= used;
	if (screen->page != PAGE_TABLE) {
		screen__draw_page(screen, rest);
	} else {
		screen->shows_detail =
			screen->detail == DETAIL_SHOWN || (screen->detail == DETAIL_IF_ROOM &&
							   canvas->height >= MIN_HEIGHT_FOR_DETAIL);
		used = MIN(screen__detail_height(screen, canvas->height), rest.height / 2);
		if (screen->shows_detail && used > 0)
			screen__draw_detail(screen, take_bottom(&rest, used));
		screen__draw_table(screen, rest);
	}
	canvas__show();
}
