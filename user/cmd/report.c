// SPDX-License-Identifier: GPL-2.0
/* ibsprof report: one table. */
#include "cmd/commands.h"
#include "cmd/source.h"
#include "cmd/view_options.h"
#include "output/report.h"

static int run_report(const struct arguments *arguments, struct error *error)
{
	struct output_file file = { 0 };
	struct source source = { 0 };
	struct result *result = NULL;
	struct view view = { 0 };
	struct presentation how;
	int err = presentation__parse(&how, arguments, error);

	err = err ?: view__parse(&view, arguments, how.format, error);
	err = err ?: source__parse(&source, arguments, error);
	err = err ?: output_file__open(&file, arguments__value(arguments, "output"), error);
	err = err ?: source__load(&source, &view, 0, error);
	err = err ?: query__run(source.profile, &view, &result, error);
	if (!err) {
		presentation__attach(&how, file.stream);
		report__print(result, &how);
		err = source__status(&source, output_file__commit(&file, error));
	}
	output_file__discard(&file);
	result__free(result);
	source__exit(&source);
	view__exit(&view);
	return err;
}

const struct command report_command = {
	.name = "report",
	.usage = "[OPTIONS] [-d DURATION | -i FILE | -- COMMAND [ARG...]]",
	.summary = "Print one table: by default a row per function.",
	.description =
		"Samples the machine, some processes or a command, or reads a file, and prints "
		"one table: by default a row per function. It writes no file.",
	.examples = "sudo ibsprof report -d 10\n"
		    "sudo ibsprof report -s ip,miss_lat_p90 -- ./server --bench\n"
		    "sudo ibsprof report -d 5 -H -s sym,mem --weight latency\n"
		    "ibsprof report -i perf.data -F 'sym,op.*,cache,memory'\n",
	.groups = { &view_options, &filter_options, &output_options, &run_options,
		    &sampling_options, &input_options },
	.runs_command = true,
	.run = run_report,
};
