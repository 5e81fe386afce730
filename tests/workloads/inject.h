/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a file of records from tests/harness/records.py into IBS samples of the calling thread. */
#ifndef INJECT_H
#define INJECT_H

#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum {
	INJECT_REGISTERS = 9,
	INJECT_BATCH = 256
};

struct inject_record {
	uint8_t unit;
	uint16_t relative __attribute__((packed)); /* a bit per register that wants the load bias */
	uint64_t registers[INJECT_REGISTERS];
};

static inline int inject__first_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	(void)size;
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

static inline void inject__relocate(struct inject_record *record, uint64_t bias)
{
	for (int i = 0; i < INJECT_REGISTERS; i++)
		if (record->relative >> i & 1)
			record->registers[i] += bias;
	record->relative = 0;
}

/* Exits if no event is sampling, so that a test cannot pass on samples that were never taken. */
static inline void inject_file(const char *path)
{
	struct inject_record batch[INJECT_BATCH];
	int model = open("/proc/ibs_inject", O_WRONLY | O_CLOEXEC);
	FILE *file = fopen(path, "re");
	uint64_t bias = 0;
	size_t count;

	if (model < 0 || !file)
		err(1, "%s", model < 0 ? "/proc/ibs_inject" : path);
	dl_iterate_phdr(inject__first_bias, &bias);
	while ((count = fread(batch, sizeof(*batch), INJECT_BATCH, file))) {
		for (size_t i = 0; i < count; i++)
			inject__relocate(&batch[i], bias);
		for (size_t done = 0; done < count;) {
			ssize_t written =
				write(model, batch + done, (count - done) * sizeof(*batch));

			if (written <= 0)
				err(1, "cannot inject");
			done += written / sizeof(*batch);
		}
	}
	fclose(file);
	close(model);
}

#endif
