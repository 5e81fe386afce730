// SPDX-License-Identifier: GPL-2.0
/* map_calls SECONDS: makes BPF map system calls, during which the kernel skips samples. */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define VALUE_BYTES (1 << 20) /* so that most of the time goes to copying it */

int main(int argc, char **argv)
{
	static char value[VALUE_BYTES];
	static uint32_t key;
	static union bpf_attr create, update;
	double ticks = (argc > 1 ? strtod(argv[1], NULL) : 1) * CLOCKS_PER_SEC;

	create.map_type = BPF_MAP_TYPE_ARRAY;
	create.key_size = sizeof(key);
	create.value_size = sizeof(value);
	create.max_entries = 1;
	update.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)value;
	while ((double)clock() < ticks) {
		if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)))
			err(1, "cannot update the map");
	}
	return 0;
}
