/* SPDX-License-Identifier: GPL-2.0 */
/* The service's log, on standard error. */
#ifndef IBSPROF_SERVE_LOG_H
#define IBSPROF_SERVE_LOG_H

#include <stdio.h>

/* One call, so that the lines of several threads do not mix. */
#define log__line(format, ...) fprintf(stderr, "ibsprof: " format "\n", ##__VA_ARGS__)

#endif
