/* SPDX-License-Identifier: GPL-2.0 */
/* For a caller that shares memory between the cache of parsed files and other things. */
#ifndef IBSPROF_SYMBOLS_CACHE_H
#define IBSPROF_SYMBOLS_CACHE_H

#include "symbols/symbols.h"

size_t symbols__cached_bytes(const struct symbols *symbols);
/* Takes effect at the next load, or at the batch's end. */
void symbols__limit_cache(struct symbols *symbols, size_t max_bytes);

#endif
