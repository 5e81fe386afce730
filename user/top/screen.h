/* SPDX-License-Identifier: GPL-2.0 */
/* The screen's own state, and its parts. */
#ifndef IBSPROF_TOP_SCREEN_H
#define IBSPROF_TOP_SCREEN_H

#include "top/browser.h"
#include "top/canvas.h"

enum page {
	PAGE_TABLE,
	PAGE_HELP,
	PAGE_NOTICES,
	PAGE_SORT
};

enum prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_SAVE
};

enum detail {
	DETAIL_IF_ROOM,
	DETAIL_SHOWN,
	DETAIL_HIDDEN
};

#define MAX_STEADY_COLUMNS 64

struct screen {
	struct canvas canvas;
	struct browser browser;
	bool quitting;
	enum detail detail;
	bool shows_detail;
	int table_height;
	char column[40];    /* the selected one's name */
	bool column_moved;  /* by the last key, so the status line explains it */
	char message[1200]; /* the answer to the last key */

	/* Columns never shrink while the view stays, so that the table does not shiver. */
	u16 widths[MAX_STEADY_COLUMNS];
	u64 widths_shape;

	enum page page;
	long page_first, page_cursor;
	enum prompt prompt;
	char typed[MAX_TYPED];
	bool suggested; /* typing replaces it */
};

void screen__handle_key(struct screen *screen, int key);
PRINTF_LIKE(2, 3) void screen__say(struct screen *screen, const char *format, ...);

/* The table's columns, from left to right. The caller frees the list. */
field_list screen__columns(const struct screen *screen);
/* Those, then every other measure of the event. */
field_list screen__sort_choices(const struct screen *screen);
/* All that should be said of the samples since the start. The caller frees the words. */
word_list screen__notices(const struct screen *screen);

void screen__draw(struct screen *screen);
/* Returns the lines used. */
int screen__draw_header(const struct screen *screen, struct area area);
void screen__draw_table(struct screen *screen, struct area area);
/* The lines that the detail pane would like, in a window of this height. */
int screen__detail_height(const struct screen *screen, int height);
void screen__draw_detail(const struct screen *screen, struct area area);
void screen__draw_page(struct screen *screen, struct area area);

#endif
