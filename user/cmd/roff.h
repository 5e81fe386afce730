/* SPDX-License-Identifier: GPL-2.0 */
/* Text in roff, the language of man pages. */
#ifndef IBSPROF_CMD_ROFF_H
#define IBSPROF_CMD_ROFF_H

#include <stdio.h>
#include "base/parse.h"

/* Escapes it. What stands between backticks becomes bold. */
PRINTF_LIKE(2, 3) void roff__print_line(FILE *out, const char *format, ...);
/* Knows paragraphs, headings, bullets, code blocks and tables. */
void roff__print_markdown(FILE *out, const word_list *lines);

#endif
