// SPDX-License-Identifier: GPL-2.0
/* Ranking candidates by their edit distance from a word. */
#include "base/suggestion.h"

#include <ctype.h>
#include <string.h>

#define MAX_WORD 40

/* Edits between two words, where swapping neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	u8 cost[MAX_WORD + 1][MAX_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				best = cost[i - 1][j - 1] +
				       (tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]));
				best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1U);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion__offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word), other = strlen(candidate), distance;

	if (length > MAX_WORD || other > MAX_WORD)
		return;
	distance = edit_distance(suggestion->word, length, candidate, other);
	if (distance > 1 + length / 4 && (length < 3 || !strcasestr(candidate, suggestion->word)))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
