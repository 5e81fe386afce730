/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Values as people type them: any letter case, spaces around and inside. @what names the
 * option in the usage error.
 */
#ifndef IBSPROF_BASE_PARSE_H
#define IBSPROF_BASE_PARSE_H

#include "base/alloc.h"
#include "base/error.h"

#define MAX_CPU_NUMBER 65535

typedef ARRAY(char *) word_list;
typedef ARRAY(u32) number_list;

/* Appends the non-empty words between commas, semicolons and white space. */
void words__split(word_list *words, const char *text);
void words__free(word_list *words);

/* "10" (seconds), "0.5", "250ms", "90s", "5 min", "1h30m", "7d". Above 0, at most ten years. */
int parse__duration(const char *what, const char *text, u64 *ns, struct error *error);
/* "65536", "0x10000", "100,000", "100_000", "1e6", "250k", "1.5M" (powers of 1000). */
int parse__count(const char *what, const char *text, u64 min, u64 max, u64 *count,
		 struct error *error);
/* "4096", "64M", "64 MB", "1.5GiB" (powers of 1024). */
int parse__bytes(const char *what, const char *text, u64 *bytes, struct error *error);
/* "0.5" or "0.5%", from 0 to @max. */
int parse__percent(const char *what, const char *text, double max, double *percent,
		   struct error *error);
/* A number above 0, such as "2.5" or "1,000". */
int parse__positive(const char *what, const char *text, double *number, struct error *error);
/* "0-3, 8 10": adds to @numbers, which ends up sorted and free of repeats. */
int parse__numbers(const char *what, const char *text, u32 max, number_list *numbers,
		   struct error *error);
/* Adds to a sorted list, unless it is there. */
void numbers__add(number_list *numbers, u32 number);
/* Whether a sorted list has @number. */
bool numbers__contain(const number_list *numbers, u32 number);
/* The index of @text among the NULL-terminated @choices, or a negative errno. */
int parse__choice(const char *what, const char *text, const char *const *choices,
		  struct error *error);
/* Whether typed text @a is the name @b, but for outer spaces, letter case and - against _. */
bool names_match(const char *a, const char *b);

#endif
