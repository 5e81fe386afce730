// SPDX-License-Identifier: GPL-2.0
/* Putting a report together. */
#include "output/report.h"

#include "output/csv.h"
#include "output/json.h"
#include "output/table.h"

void report__print(const struct result *result, const struct presentation *how)
{
	if (how->format == FORMAT_JSON) {
		json__print_result(json__header(result), result, how);
		return;
	}
	if (how->format == FORMAT_CSV)
		csv__print_result(result, how->out);
	else
		table__print(result, how);
	notices__print(&result->notices);
}
