// SPDX-License-Identifier: GPL-2.0
/* ibsprof annotate: one function, instruction by instruction. */
#include "cmd/commands.h"
#include "cmd/source.h"
#include "cmd/view_options.h"
#include "output/annotation.h"
#include "output/annotation_choice.h"
#include "symbols/describe.h"

/* clang-format off */
static const struct option_group listing_options = { "The listing", (const struct option_spec[]){
	{ "syntax", 'M', "att|intel", "The assembly syntax (default att)." },
	{ "unfold", 0, NULL, "Show long stretches without samples too, as JSON and CSV do." },
	{ "no-source", 0, NULL, "Leave source lines and inlined frames out of the text." },
	{ NULL },
} };
/* clang-format on */

static int parse_options(struct annotation_options *options, const struct arguments *arguments,
			 const struct view *view, enum format format, struct error *error)
{
	static const char *const syntaxes[] = { "att", "intel", NULL };
	bool limited = arguments__value(arguments, "rows");
	int syntax = SYNTAX_ATT;
	int err = arguments__choice(arguments, "syntax", syntaxes, &syntax, error);

	*options = (struct annotation_options){
		.syntax = syntax,
		.unfold = limited || format != FORMAT_TEXT || arguments__value(arguments, "unfold"),
		.no_source = arguments__value(arguments, "no-source"),
		.limit = limited ? view->limit : 0,
	};
	return err;
}

static int run_annotate(const struct arguments *arguments, struct error *error)
{
	const char *name = arguments->operands.nr ? arguments->operands.items[0] : NULL;
	struct annotation *annotation = NULL;
	struct annotation_options options;
	struct output_file file = { 0 };
	struct source source = { 0 };
	struct view view = { 0 };
	struct presentation how;
	u32 function = 0;
	int err = presentation__parse(&how, arguments, error);

	err = err ?: view__parse(&view, arguments, how.format, error);
	err = err ?: parse_options(&options, arguments, &view, how.format, error);
	err = err ?: source__parse(&source, arguments, error);
	err = err ?: output_file__open(&file, arguments__value(arguments, "output"), error);
	err = err ?: source__load(&source, &view, KEEP_IP, error);
	err = err ?: annotation__choose_function(source.profile, &view, name, &function, error);
	if (!err) {
		symbols__download_dwarf(source.symbols, source.profile, function);
		symbols__list_function(source.symbols, source.profile, function);
	}
	err = err ?: annotation__new(source.profile, &view, function, &options, &annotation, error);
	if (!err) {
		presentation__attach(&how, file.stream);
		annotation__print(annotation, &how);
		err = source__status(&source, output_file__commit(&file, error));
	}
	output_file__discard(&file);
	annotation__free(annotation);
	source__exit(&source);
	view__exit(&view);
	return err;
}

const struct command annotate_command = {
	.name = "annotate",
	.usage = "[OPTIONS] [FUNCTION] [-d DURATION | -i FILE | -- COMMAND [ARG...]]",
	.summary = "Show a function's instructions and source lines, with the same columns.",
	.description =
		"Prints one function in address order, by default the hottest: each instruction with "
		"its samples, its source line and the struct member that it accesses. FUNCTION is a "
		"name, a glob or an address such as 0x401136; --dso picks among equal names. A "
		"dimension in -s or -F splits each instruction, and -n keeps only the hottest ones.",
	.examples = "sudo ibsprof annotate -- ./server --bench\n"
		    "sudo ibsprof annotate hash_probe --dso db -s mem -d 10\n"
		    "ibsprof annotate --syntax intel --weight latency -i perf.data\n",
	.groups = { &listing_options, &view_options, &filter_options, &output_options, &run_options,
		    &sampling_options, &input_options },
	.max_operands = 1,
	.runs_command = true,
	.run = run_annotate,
};
