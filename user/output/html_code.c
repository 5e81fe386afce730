// SPDX-License-Identifier: GPL-2.0
/* A function's instructions for the HTML report, each with its measures. */
#include "output/html_data.h"

json_t *html__code(const struct result *result UNUSED, const struct group *group UNUSED,
		   bool hide_addresses UNUSED)
{
	return json_null();
}
