/* SPDX-License-Identifier: GPL-2.0 */
/* Taking the terminal, and giving it back however the program ends. */
#ifndef IBSPROF_TOP_TERMINAL_H
#define IBSPROF_TOP_TERMINAL_H

#include "base/error.h"

/* Whether standard input and output are a terminal that can show a screen. */
bool terminal__is_usable(void);
/*
 * Starts curses. Until terminal__close(), those of the standard streams that were the terminal
 * read nothing and are held back, so that a COMMAND takes no keys and spoils no screen.
 */
int terminal__open(struct error *error);
/* Ends curses. This and the next are harmless if the terminal is not open. */
void terminal__leave(void);
/* Restores the streams too, and prints what was held back. */
void terminal__close(void);
int terminal__fd(void);
/* Takes the window's present size, and has the next refresh draw everything. */
void terminal__resize(void);
/* Drops all but the end of the output held back. Any thread may, until terminal__close(). */
void terminal__trim_held_output(void);

#endif
