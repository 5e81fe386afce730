// SPDX-License-Identifier: GPL-2.0
/* Checked values from untrusted rows. */
#include "store/cursor.h"

#include <string.h>

void cursor__open(struct cursor *cursor, enum schema_table table)
{
	cursor->table = table;
	cursor->query = NULL;
	if (cursor->err)
		return;
	cursor->query = database__statement(cursor->db, table, SCHEMA_SELECT, cursor->window);
	if (!cursor->query)
		cursor->err = database__fail(cursor->db, cursor->error);
}

bool cursor__next_row(struct cursor *cursor)
{
	int result = cursor->err ? SQLITE_DONE : sqlite3_step(cursor->query);

	cursor->column = cursor->table == SCHEMA_WINDOWS ? WINDOW_FIRST_CHECKED : 1;
	cursor->hash = cursor->table;
	if (result == SQLITE_ROW)
		return true;
	if (result != SQLITE_DONE)
		cursor->err = database__fail(cursor->db, cursor->error);
	sqlite3_reset(cursor->query);
	return false;
}

void cursor__reject(struct cursor *cursor, const char *why)
{
	if (!cursor->err)
		cursor->err = database__damaged(
			cursor->db, cursor->error, "in table %s of window %lld, %s",
			schema__table_name(cursor->table), cursor->window, why);
}

static void reject_value(struct cursor *cursor)
{
	char *why = xasprintf("a row has a bad %s",
			      sqlite3_column_name(cursor->query, cursor->column - 1) ?: "value");

	cursor__reject(cursor, why);
	free(why);
}

static sqlite3_value *next_value(struct cursor *cursor)
{
	return sqlite3_column_value(cursor->query, cursor->column++);
}

static s64 checked_integer(struct cursor *cursor, sqlite3_value *value, s64 min, s64 max)
{
	bool is_integer = sqlite3_value_type(value) == SQLITE_INTEGER;
	s64 number = is_integer ? sqlite3_value_int64(value) : 0;

	cursor->hash = schema__hash_number(cursor->hash, number);
	if (is_integer && number >= min && number <= max)
		return number;
	reject_value(cursor);
	return 0;
}

static bool is_null(struct cursor *cursor, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_NULL)
		return false;
	cursor->hash = schema__hash_number(cursor->hash, UINT64_MAX);
	return true;
}

u64 cursor__number(struct cursor *cursor, u64 max)
{
	if (max == UINT64_MAX)
		return checked_integer(cursor, next_value(cursor), INT64_MIN, INT64_MAX);
	return checked_integer(cursor, next_value(cursor), 0, (s64)max);
}

s32 cursor__optional(struct cursor *cursor, s32 max)
{
	sqlite3_value *value = next_value(cursor);

	return is_null(cursor, value) ? NO_NUMBER :
					(s32)checked_integer(cursor, value, -max - 1, max);
}

u32 cursor__reference(struct cursor *cursor, u32 nr)
{
	return checked_integer(cursor, next_value(cursor), 0, (s64)nr - 1);
}

const char *cursor__text(struct cursor *cursor, bool required)
{
	sqlite3_value *value = next_value(cursor);
	const char *text;

	if (!required && is_null(cursor, value))
		return NULL;
	if (sqlite3_value_type(value) != SQLITE_TEXT ||
	    sqlite3_value_bytes(value) > MAX_NAME_BYTES) {
		reject_value(cursor);
		return "";
	}
	text = (const char *)sqlite3_value_text(value) ?: "";
	cursor->hash = schema__hash_bytes(cursor->hash, text, strlen(text));
	return text;
}

size_t cursor__blob(struct cursor *cursor, u8 *bytes, size_t max)
{
	sqlite3_value *value = next_value(cursor);
	const void *blob =
		sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value) : NULL;
	size_t size = blob ? sqlite3_value_bytes(value) : 0;

	if (!size || size > max) {
		reject_value(cursor);
		return 0;
	}
	memcpy(bytes, blob, size);
	cursor->hash = schema__hash_bytes(cursor->hash, bytes, size);
	return size;
}
