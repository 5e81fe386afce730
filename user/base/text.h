/* SPDX-License-Identifier: GPL-2.0 */
/* Text that is safe to show and fits its place. Nothing here depends on the locale. */
#ifndef IBSPROF_BASE_TEXT_H
#define IBSPROF_BASE_TEXT_H

#include <stdio.h>
#include "base/types.h"

/*
 * Clean text is valid UTF-8 without control characters, line separators or marks that change
 * the writing direction. Cleaning spells each offending byte as \xNN, and is idempotent.
 */
bool text__is_clean(const char *text, size_t length);
char *text__clean(const char *text);

/* The length of the longest start of clean text that has at most @most bytes and is clean. */
size_t text__whole_bytes(const char *text, size_t most);
/* The terminal columns that clean text takes. */
size_t text__width(const char *text);
/* How many bytes of clean text fit in @width columns. */
size_t text__fitting_bytes(const char *text, size_t width);
/*
 * A copy of a clean name in at most @width columns. Template arguments and parameter lists
 * give way first, then the middle.
 */
char *text__shorten(const char *name, size_t width);
/* Prints words from column @indent, which the caller has reached, folded at column @width. */
void text__print_wrapped(FILE *out, const char *text, size_t indent, size_t width);

struct short_text {
	char text[40];
};

/* Returned by value, for use as printf's argument: text__grouped(n).text is "10,997". */
struct short_text text__grouped(u64 number);
/* "1 sample", "10,997 samples". @noun is short, and takes an s. */
struct short_text text__counted(u64 number, const char *noun);
/* "250 ms", "10.0 s", "5.0 min", "2.5 h" */
struct short_text text__duration(u64 ns);

#endif
