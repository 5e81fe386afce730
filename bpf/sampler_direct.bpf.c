// SPDX-License-Identifier: GPL-2.0
/*
 * The same programs, with faster reads that Linux 6.1 lacks. They are an object of their own
 * because libbpf, given a weak reference, would search every module's types for the function.
 */
#define DIRECT_READS
#include "sampler.bpf.c" /* NOLINT(bugprone-suspicious-include) */
