// SPDX-License-Identifier: GPL-2.0
/* ibsprof manual: what `make install` runs. It is not among the listed commands. */
#include "cmd/manual.h"

#include <string.h>
#include "base/output_file.h"

#define OVERHEAD_HEADING "## Overhead"

static int read_overhead(const char *path, word_list *lines, struct error *error)
{
	FILE *in = fopen(path, "re");
	bool inside = false, has_text = false;
	char *line = NULL;
	size_t size = 0;

	if (!in)
		return error__set(error, errno, "cannot read '%s': %m.", path);
	while (getline(&line, &size, in) > 0) {
		line[strcspn(line, "\r\n")] = '\0';
		if (!strncmp(line, "## ", 3)) {
			inside = names_match(line, OVERHEAD_HEADING);
		} else if (inside) {
			*array__push(lines) = xstrdup(line);
			has_text |= *line != '\0';
		}
	}
	free(line);
	fclose(in);
	if (!has_text)
		return error__set(error, ENODATA, "'%s' needs a section \"%s\" for the man pages.",
				  path, OVERHEAD_HEADING);
	return 0;
}

static int write_page(const char *folder, const struct command *command, const word_list *overhead,
		      struct error *error)
{
	char *path = command ? xasprintf("%s/ibsprof-%s.1", folder, command->name) :
			       xasprintf("%s/ibsprof.1", folder);
	struct output_file file = { 0 };
	int err = output_file__open(&file, path, error);

	if (!err) {
		manual__print_page(command, overhead, file.stream);
		err = output_file__commit(&file, error);
	}
	free(path);
	return err;
}

static int run_manual(const struct arguments *arguments, struct error *error)
{
	const char *folder = arguments__value(arguments, "pages");
	const char *figures = arguments__value(arguments, "overhead");
	word_list overhead = { 0 };
	int err;

	if (arguments__value(arguments, "completion")) {
		manual__print_completion(stdout);
		return output_file__commit(&(struct output_file){ .stream = stdout }, error);
	}
	if (!folder || !figures)
		return error__usage(error, "give --completion, or --pages and --overhead.");
	err = read_overhead(figures, &overhead, error);
	if (!err)
		err = write_page(folder, NULL, &overhead, error);
	for (size_t i = 0; !err && commands__at(i); i++)
		err = write_page(folder, commands__at(i), &overhead, error);
	words__free(&overhead);
	return err;
}

/* clang-format off */
static const struct option_group options = { "Options", (const struct option_spec[]){
	{ "pages", 0, "FOLDER", "Write the man pages there." },
	{ "overhead", 0, "FILE", "The Markdown file whose section on overhead they quote." },
	{ "completion", 0, NULL, "Print the completion script for bash." },
	{ NULL },
} };
/* clang-format on */

const struct command manual_command = {
	.name = "manual",
	.usage = "--pages FOLDER --overhead FILE | --completion",
	.summary = "Write the man pages, or the completion script for bash.",
	.groups = { &options },
	.run = run_manual,
};
