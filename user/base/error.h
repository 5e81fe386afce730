/* SPDX-License-Identifier: GPL-2.0 */
/* A failure is a negative errno, with a message that names the cause and the cure. */
#ifndef IBSPROF_BASE_ERROR_H
#define IBSPROF_BASE_ERROR_H

#include <errno.h>
#include "base/types.h"

struct error {
	bool usage; /* the command line is at fault: exit status 2 */
	int status; /* if not 0, the exit status: 127 for a COMMAND that was not found */
	char message[1024];
};

PRINTF_LIKE(3, 4) void error__format(struct error *error, bool usage, const char *format, ...);

/* Macros, so that compilers and linters see that the result is never 0. */
#define error__set(error, code, ...)                      \
	({                                                \
		int saved_code = (code);                  \
		error__format(error, false, __VA_ARGS__); \
		saved_code > 0 ? -saved_code : -EIO;      \
	})

#define error__usage(error, ...) (error__format(error, true, __VA_ARGS__), -EINVAL)

#endif
