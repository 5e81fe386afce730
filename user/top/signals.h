/* SPDX-License-Identifier: GPL-2.0 */
/* Signals as bytes in a pipe, to be handled between two screens or tables. */
#ifndef IBSPROF_TOP_SIGNALS_H
#define IBSPROF_TOP_SIGNALS_H

#include "base/error.h"

/*
 * Catches the signals that ask a program to end and, if @terminal is not negative, those of job
 * control and resizing. Returns a descriptor that is readable when one has come.
 */
int signals__catch(int terminal, struct error *error);
void signals__release(void);
/* The next signal that has come, or 0. */
int signals__next(void);
/* Stops the process, as Ctrl-Z would have, and returns once it continues. */
void signals__suspend(void);

#endif
