// SPDX-License-Identifier: GPL-2.0
/* Error messages. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include "base/alloc.h"
#include "base/text.h"

void error__format(struct error *error, bool usage, const char *format, ...)
{
	/* A buffer of our own lets the new message quote the old one. */
	char raw[sizeof(error->message)];
	va_list args;
	char *clean;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	clean = text__clean(raw);
	/* Cleaning lengthens it. */
	clean[text__whole_bytes(clean, sizeof(error->message) - 1)] = '\0';
	snprintf(error->message, sizeof(error->message), "%s", clean);
	free(clean);
	error->usage = usage;
	error->status = 0;
}
