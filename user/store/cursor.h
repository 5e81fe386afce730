/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the values of a row in order, checking the type and range of each. The first bad one
 * sets err, and a harmless value stands in for it, so callers check once per row.
 */
#ifndef IBSPROF_STORE_CURSOR_H
#define IBSPROF_STORE_CURSOR_H

#include "store/database.h"

struct cursor {
	struct database *db;
	sqlite3_stmt *query;
	enum schema_table table;
	s64 window;
	int column;
	u64 hash;
	struct error *error;
	int err;
};

void cursor__open(struct cursor *cursor, enum schema_table table);
/* False at the end, or after a failure. Then the query holds nothing any more. */
bool cursor__next_row(struct cursor *cursor);
void cursor__reject(struct cursor *cursor, const char *why);

/* From 0 to @max; with UINT64_MAX, any 64 bits. */
u64 cursor__number(struct cursor *cursor, u64 max);
/* From -@max - 1 to @max; NO_NUMBER for NULL. */
s32 cursor__optional(struct cursor *cursor, s32 max);
/* The number of one of @nr entries. */
u32 cursor__reference(struct cursor *cursor, u32 nr);
/* Good until the next row, and not clean. NULL only if not @required. */
const char *cursor__text(struct cursor *cursor, bool required);
/* Copies 1 to @max bytes, and returns how many. */
size_t cursor__blob(struct cursor *cursor, u8 *bytes, size_t max);

#endif
