// SPDX-License-Identifier: GPL-2.0
/*
 * Loads the model in the guest: load_model MODULE PARAMETERS
 * The IBS driver is built-in code and calls symbols that no module may import,
 * so bind each undefined symbol to its address in /proc/kallsyms, then load.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Columns of a line of /proc/kallsyms. */
enum {
	KALLSYMS_TYPE = 17,
	KALLSYMS_NAME = 19
};
enum {
	IMPORTS_MAX = 512
};

struct imports {
	const char *names;
	Elf64_Sym *symbols[IMPORTS_MAX];
	size_t count;
};

static void imports__find(struct imports *imports, char *image)
{
	Elf64_Shdr *sections = (void *)(image + ((Elf64_Ehdr *)image)->e_shoff), *table = sections;
	Elf64_Sym *symbols;

	while (table->sh_type != SHT_SYMTAB)
		table++;
	imports->names = image + sections[table->sh_link].sh_offset;
	symbols = (void *)(image + table->sh_offset);
	for (size_t i = 1; i < table->sh_size / sizeof(*symbols); i++) {
		if (symbols[i].st_shndx != SHN_UNDEF)
			continue;
		if (imports->count == IMPORTS_MAX)
			errx(1, "the module imports more than %d symbols", IMPORTS_MAX);
		imports->symbols[imports->count++] = &symbols[i];
	}
}

static void imports__bind(struct imports *imports)
{
	FILE *kallsyms = fopen("/proc/kallsyms", "r");
	char line[1024];

	if (!kallsyms)
		err(1, "/proc/kallsyms");
	while (fgets(line, sizeof(line), kallsyms)) {
		if (line[KALLSYMS_TYPE] > 'Z') /* a local symbol */
			continue;
		line[strcspn(line, "\n")] = 0;
		for (size_t i = 0; i < imports->count; i++) {
			Elf64_Sym *symbol = imports->symbols[i];

			if (strcmp(line + KALLSYMS_NAME, imports->names + symbol->st_name) != 0)
				continue;
			symbol->st_shndx = SHN_ABS;
			symbol->st_value = strtoull(line, NULL, 16);
		}
	}
	fclose(kallsyms);
}

int main(int argc, char **argv)
{
	struct imports imports = {};
	char *image;
	off_t size;
	int fd;

	if (argc != 3)
		errx(2, "usage: load_model MODULE PARAMETERS");
	fd = open(argv[1], O_RDONLY);
	if (fd < 0)
		err(1, "%s", argv[1]);
	size = lseek(fd, 0, SEEK_END);
	image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (image == MAP_FAILED)
		err(1, "%s", argv[1]);

	imports__find(&imports, image);
	imports__bind(&imports);
	if (syscall(SYS_init_module, image, size, argv[2]))
		err(1, "init_module");
	return 0;
}
