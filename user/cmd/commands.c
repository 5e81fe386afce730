// SPDX-License-Identifier: GPL-2.0
/* The table of commands. */
#include "cmd/commands.h"

#include <string.h>
#include "base/suggestion.h"

static const struct command *const commands[] = {
	&report_command, &annotate_command, &top_command,    &record_command,
	&diff_command,	 &export_command,   &c2c_command,    &numa_command,
	&dump_command,	 &serve_command,    &doctor_command, &columns_command,
};

const struct command *commands__at(size_t index)
{
	return index < ARRAY_SIZE(commands) ? commands[index] : NULL;
}

int commands__find(const char *name, const struct command **command, struct error *error)
{
	struct suggestion suggestion = { .word = name };

	/* The build's own, and so not listed. */
	*command = &manual_command;
	if (!strcmp(name, "manual"))
		return 0;
	for (size_t i = 0; (*command = commands__at(i)); i++) {
		if (names_match(name, (*command)->name))
			return 0;
		suggestion__offer(&suggestion, (*command)->name);
	}
	if (name[0] == '-')
		return error__usage(
			error, "a command comes before %s, as in `ibsprof report -d 10`.", name);
	if (suggestion.best)
		return error__usage(error, "there is no command '%s'. Did you mean '%s'?", name,
				    suggestion.best);
	return error__usage(error, "there is no command '%s'. `ibsprof --help` lists them.", name);
}
