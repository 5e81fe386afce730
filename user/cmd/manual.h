/* SPDX-License-Identifier: GPL-2.0 */
/* Man pages and bash completion, from the tables of commands, options and columns. */
#ifndef IBSPROF_CMD_MANUAL_H
#define IBSPROF_CMD_MANUAL_H

#include "cmd/commands.h"

/* @command NULL is ibsprof(1). @overhead is the lines of that section, in Markdown. */
void manual__print_page(const struct command *command, const word_list *overhead, FILE *out);
void manual__print_completion(FILE *out);

#endif
