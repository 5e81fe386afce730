// SPDX-License-Identifier: GPL-2.0
/* Saying why samples have no names, and what would give them some. */
#include "symbols/debug_file.h"
#include "symbols/state.h"

#define NOTICEABLE_PERCENT 2
/* A notice cannot be taken back, so one that comes early needs more evidence. */
#define EARLY_PERCENT 5
#define EARLY_SAMPLES 50
#define NOTICEABLE_SAMPLES 3

bool symbols__misses_names(const struct symbols *symbols, const struct profile *profile,
			   const struct binary *binary, bool final)
{
	u64 unnamed = binary->use.serial == profile->serial ? binary->use.unnamed_samples : 0;

	if (!unnamed)
		return false;
	if (final)
		return (unnamed >= NOTICEABLE_SAMPLES || unnamed * 2 >= symbols->samples) &&
		       unnamed * 100 >= symbols->samples * NOTICEABLE_PERCENT;
	return unnamed >= EARLY_SAMPLES && unnamed * 100 >= symbols->samples * EARLY_PERCENT;
}

static void advise_debug_file(struct profile *profile, const struct binary *binary,
			      const char *what)
{
	char *path;

	if (!binary->build_id.size) {
		profile__notice(
			profile,
			"%s is stripped, so some of its functions have no names. Profile an unstripped build.",
			what);
		return;
	}
	path = debug_file__packaged_path(&binary->build_id);
	profile__notice(
		profile,
		"%s is stripped, so some of its functions have no names. Install the debug package that has %s%s.",
		what, path,
		binary->download != DOWNLOAD_NOT_TRIED ? "; no debuginfod server sent it" :
							 ", or set DEBUGINFOD_URLS");
	free(path);
}

static void explain(struct profile *profile, const struct binary *binary)
{
	const char *what = binary->kind == BINARY_KERNEL ? "the kernel" :
			   binary->path			 ?:
							   binary->name;

	if (binary->problem && binary->mode == MODE_USER && binary->build_id.size)
		profile__notice(profile, "There are no names for %s (build id %s): %s.", what,
				binary->identity.text, binary->problem);
	else if (binary->problem)
		profile__notice(profile, "There are no names for %s: %s.", what, binary->problem);
	else if (binary__is_damaged(binary))
		profile__notice(
			profile,
			"Names are missing for %s: it or its debug file is truncated, malformed or too large, or was rewritten while in use.",
			what);
	else if (binary->kind == BINARY_JIT)
		profile__notice(
			profile,
			"Some generated code has no names. Have its runtime write /tmp/perf-PID.map: node --perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, python -X perf, or DOTNET_PerfMapEnabled=1.");
	else if (binary->kind == BINARY_FILE && binary->file && !binary->has_all_symbols)
		advise_debug_file(profile, binary, what);
}

void symbols__add_notices(struct symbols *symbols, struct profile *profile, bool final)
{
	const struct registry *binaries = &symbols->binaries.by_identity;

	for (u32 i = 0; i < binaries->table.nr; i++) {
		struct binary *binary = registry__at(binaries, i);
		bool is_fault;

		if (!binary || binary->use.serial != profile->serial || binary->use.noticed ||
		    !binary->use.unnamed_samples || binary->download == DOWNLOAD_RUNNING ||
		    (binary->download == DOWNLOAD_WANTED && symbols->downloading) ||
		    (symbols->debuginfod && !symbols->config.live && !final))
			continue;
		/* These are rare, and worth knowing of however few samples they cost. */
		is_fault = binary__is_damaged(binary) ||
			   (binary->problem && binary->kind == BINARY_KERNEL);
		if (!is_fault && !symbols__misses_names(symbols, profile, binary, final))
			continue;
		binary->use.noticed = true;
		explain(profile, binary);
	}
}
