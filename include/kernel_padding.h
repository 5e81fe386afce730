/* SPDX-License-Identifier: GPL-2.0 */
/* The padding before each of the kernel's functions has a symbol, which would double the table. */
#ifndef IBSPROF_KERNEL_PADDING_H
#define IBSPROF_KERNEL_PADDING_H

/* "__pfx_NAME" or, with control-flow integrity, "__cfi_NAME". BPF has no strncmp(). */
static inline __attribute__((always_inline)) int is_padding_symbol(const char *name)
{
	if (name[0] != '_' || name[1] != '_' || (name[2] != 'p' && name[2] != 'c'))
		return 0;
	return name[3] == 'f' && name[4] == (name[2] == 'p' ? 'x' : 'i') && name[5] == '_';
}

#endif
