/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What DWARF and the code itself add to a profile: source lines, data types and listings. Nothing
 * is read before one of these calls asks for it. All take a NULL @symbols, as a saved profile
 * has, and then leave the profile as it is.
 */
#ifndef IBSPROF_SYMBOLS_DESCRIBE_H
#define IBSPROF_SYMBOLS_DESCRIBE_H

#include "symbols/symbols.h"

/* A function is hot from this share of an event's period, samples or latency. */
#define HOT_FUNCTION_PERCENT 0.1
#define MAX_HOT_FUNCTIONS 200

/*
 * Under KEEP_LINES and KEEP_TYPES, describes each location and variable that is not described
 * yet. Without them it returns at once.
 */
void symbols__describe(struct symbols *symbols, struct profile *profile);
/* Asks debuginfod for the DWARF of @function's binary, if need be. This blocks. */
void symbols__download_dwarf(struct symbols *symbols, const struct profile *profile, u32 function);
/* Gives @function its listing, or one that says what is missing, unless it has instructions. */
void symbols__list_function(struct symbols *symbols, struct profile *profile, u32 function);
/* Likewise for the hot functions, hottest first, up to @limit of them. Needs KEEP_IP. */
void symbols__list_hot_functions(struct symbols *symbols, struct profile *profile, size_t limit);
/* The same two without DWARF, for when memory is short: instructions and targets only. */
void symbols__list_code(struct symbols *symbols, struct profile *profile, u32 function);
void symbols__list_hot_code(struct symbols *symbols, struct profile *profile, size_t limit);

#endif
