// SPDX-License-Identifier: GPL-2.0
/* Preloaded into any program: injects the file $IBS_RECORDS there, and exits before main(). */
#include <stdlib.h>

#include "../inject.h"

__attribute__((constructor)) static void inject_and_exit(void)
{
	const char *path = getenv("IBS_RECORDS");

	if (!path)
		errx(2, "IBS_RECORDS must name a file of records");
	inject_file(path);
	_exit(0);
}
