// SPDX-License-Identifier: GPL-2.0
/* Resizing the cache of binaries. */
#include "symbols/cache.h"

#include "symbols/state.h"

size_t symbols__cached_bytes(const struct symbols *symbols)
{
	size_t bytes = 0;

	for (const struct binary *binary = TAILQ_FIRST(&symbols->binaries.loaded); binary;
	     binary = TAILQ_NEXT(binary, loaded))
		bytes += binary__bytes(binary);
	return bytes;
}

void symbols__limit_cache(struct symbols *symbols, size_t max_bytes)
{
	symbols->binaries.max_bytes = max_bytes;
}
