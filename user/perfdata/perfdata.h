/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the files that perf record writes. */
#ifndef IBSPROF_PERFDATA_PERFDATA_H
#define IBSPROF_PERFDATA_PERFDATA_H

#include "base/error.h"
#include "symbols/symbols.h"

/* Whether a file that begins with these bytes is a perf.data. */
bool perfdata__has_magic(const void *start, size_t size);

/*
 * Streams a file or a pipe into an empty profile, with all its events, and clears the bits of
 * the profile's keep that the file cannot give. @symbols is fresh and not live. @name is for
 * messages.
 */
int perfdata__read(int fd, const char *name, struct symbols *symbols, struct profile *profile,
		   struct error *error);

#endif
