/* SPDX-License-Identifier: GPL-2.0 */
/* Reading small files, and replacing a file whole or not at all. */
#ifndef IBSPROF_BASE_FILE_H
#define IBSPROF_BASE_FILE_H

#include <stdio.h>
#include "base/error.h"

/* The start of a file in /proc or /sys, without its last newline. Returns its length. */
PRINTF_LIKE(3, 4) int file__read_text(char *text, size_t size, const char *path_format, ...);
/* The number that such a file begins with, or @otherwise. */
PRINTF_LIKE(2, 3) s64 file__read_number(s64 otherwise, const char *path_format, ...);

/*
 * Where -o writes. A regular file is written without a name, or beside its final one, and takes
 * that name only when it is complete: a full disk or a kill leaves the old file whole.
 */
struct output_file {
	FILE *stream;
	char *path;	 /* NULL for standard output */
	char *temporary; /* NULL for a device or pipe, which is written in place */
	bool unnamed;
};

/* NULL and "-" are standard output. Open before collecting, so that a bad path costs nothing. */
int output_file__open(struct output_file *file, const char *path, struct error *error);
/* Closes the file. -EPIPE means that the reader has left, which deserves no message. */
int output_file__commit(struct output_file *file, struct error *error);
/* Harmless after a commit, and on a zeroed struct. */
void output_file__discard(struct output_file *file);

/* Raises the soft limit on open files to the hard one. */
void file__raise_open_limit(void);

#endif
