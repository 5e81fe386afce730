// SPDX-License-Identifier: GPL-2.0
/* Resizing the cache of binaries. */
#include "symbols/cache.h"

#include "symbols/state.h"

size_t symbols__cached_bytes(const struct symbols *symbols)
{
	return binaries__bytes(&symbols->binaries);
}

void symbols__limit_cache(struct symbols *symbols, size_t max_bytes)
{
	symbols->binaries.max_bytes = max_bytes;
}
