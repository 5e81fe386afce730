/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the small files of /proc and /sys, and making room for many open ones. */
#ifndef IBSPROF_BASE_FILE_H
#define IBSPROF_BASE_FILE_H

#include <stdio.h>
#include "base/error.h"

/* The start of a file in /proc or /sys, without its last newline. Returns its length. */
PRINTF_LIKE(3, 4) int file__read_text(char *text, size_t size, const char *path_format, ...);
/* The number that such a file begins with, or @otherwise. */
PRINTF_LIKE(2, 3) s64 file__read_number(s64 otherwise, const char *path_format, ...);

/* Raises the soft limit on open files to the hard one. */
void file__raise_open_limit(void);

#endif
