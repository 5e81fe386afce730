// SPDX-License-Identifier: GPL-2.0
/* Parse, collect or read, print. */
#include "cmd/table_command.h"

int table_command__run(const struct table_command *command, const struct arguments *arguments,
		       struct error *error)
{
	struct table_run run = { .arguments = arguments };
	struct output_file file = { 0 };
	int err = presentation__parse(&run.how, arguments, error);

	err = err ?: view__parse(&run.view, arguments, run.how.format, error);
	err = err ?: source__parse(&run.source, arguments, error);
	if (!err && command->prepare)
		err = command->prepare(&run, error);
	run.source.live.keep |= run.needs;
	err = err ?: output_file__open(&file, arguments__value(arguments, "output"), error);
	err = err ?: source__load(&run.source, &run.view, run.wants, error);
	if (!err) {
		presentation__attach(&run.how, file.stream);
		err = command->print(&run, error);
		err = source__status(&run.source, err ?: output_file__commit(&file, error));
	}
	output_file__discard(&file);
	source__exit(&run.source);
	view__exit(&run.view);
	return err;
}

int table_run__require_op(struct table_run *run, struct error *error)
{
	struct source *source = &run->source;

	if (source->live.events & ~COLLECT_OP)
		return error__usage(error, "%s needs IBS op samples. Leave -e out.",
				    run->arguments->command->name);
	if (source__is_live(source))
		source->live.events = COLLECT_OP;
	else
		source->event = source->event ?: "op";
	return 0;
}
