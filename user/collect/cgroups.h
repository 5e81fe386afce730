/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroup v2 hierarchy, wherever it is mounted. */
#ifndef IBSPROF_COLLECT_CGROUPS_H
#define IBSPROF_COLLECT_CGROUPS_H

#include "base/error.h"

/* Opens a cgroup named by its folder, or by its path below the root. Returns the descriptor. */
int cgroups__open(const char *path, struct error *error);

#endif
