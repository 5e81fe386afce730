/* SPDX-License-Identifier: GPL-2.0 */
/* Replacing a file whole or not at all. */
#ifndef IBSPROF_BASE_OUTPUT_FILE_H
#define IBSPROF_BASE_OUTPUT_FILE_H

#include <stdio.h>
#include "base/error.h"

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

#endif
