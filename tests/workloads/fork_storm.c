// SPDX-License-Identifier: GPL-2.0
/* fork_storm COUNT [RECORDS]: that many children, 16 at a time. Each injects the records and exits. */
#include <stdlib.h>
#include <sys/wait.h>
#include "inject.h"

#define AT_A_TIME 16

static void reap_one(void)
{
	int status;

	if (wait(&status) < 0 || status)
		exit(1);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 0) : 0, running = 0;

	while (count--) {
		pid_t pid = fork();

		if (pid < 0)
			return 1;
		if (!pid) {
			if (argc > 2)
				inject_file(argv[2]);
			_exit(0);
		}
		if (++running == AT_A_TIME) {
			reap_one();
			running--;
		}
	}
	while (running--)
		reap_one();
	return 0;
}
