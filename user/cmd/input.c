// SPDX-License-Identifier: GPL-2.0
/* Reading the files behind -i. */
#include "cmd/input.h"

/* clang-format off */
const struct option_group input_options = { "Reading files instead", (const struct option_spec[]){
	{ "input", 'i', "FILE", "Read a saved profile, a store or a perf.data; several are summed." },
	{ NULL },
} };
/* clang-format on */

int input__parse(struct input *input, const struct arguments *arguments, struct error *error UNUSED)
{
	const char *path;

	*input = (struct input){ 0 };
	for (size_t cursor = 0; (path = arguments__next(arguments, "input", &cursor));)
		*array__push(&input->paths) = path;
	return 0;
}

void input__exit(struct input *input)
{
	array__free(&input->paths);
}

int input__load(const struct input *input, struct profile *profile UNUSED,
		struct symbols **symbols UNUSED, struct error *error)
{
	return error__set(error, ENOTSUP, "cannot read '%s': no file format is supported.",
			  input->paths.items[0]);
}
