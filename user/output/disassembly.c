// SPDX-License-Identifier: GPL-2.0
/* Formatting instructions with Zydis. */
#include "output/disassembly.h"

#include <Zydis/Zydis.h>
#include <string.h>

static void set_up(ZydisFormatter *formatter, enum syntax syntax)
{
	static const ZydisFormatterProperty unpadded[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisFormatterInit(formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL :
							       ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(unpadded); i++)
		ZydisFormatterSetProperty(formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
}

/* Zydis says jz where assemblers, objdump and perf say je. */
static void respell_condition(char *mnemonic, size_t room)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = {
		{ "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
		{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		char *condition = mnemonic + strlen(stems[i]);

		if (strncmp(mnemonic, stems[i], strlen(stems[i])) != 0)
			continue;
		for (size_t k = 0; k < ARRAY_SIZE(conditions); k++) {
			size_t old = strlen(conditions[k][0]), new = strlen(conditions[k][1]);

			if (strncmp(condition, conditions[k][0], old) != 0 || condition[old] != ' ')
				continue;
			memmove(condition + new, condition + old,
				strnlen(condition + old, room) + 1);
			memcpy(condition, conditions[k][1], new);
			return;
		}
	}
}

/* The operands of a branch are its last word. AT&T marks an indirect one with a star. */
static void finish_branch(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *target,
			  u64 address, enum syntax syntax, struct disassembly *out)
{
	char *last = strrchr(out->text, ' ');
	ZyanU64 destination;

	if (!last || !decoded->operand_count_visible)
		return;
	if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && target->imm.is_relative &&
	    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, target, address, &destination))) {
		out->branches = true;
		out->destination = destination;
		out->destination_at = last + 1 - out->text;
	} else if (syntax == SYNTAX_ATT && last[1] != '*' &&
		   (decoded->mnemonic == ZYDIS_MNEMONIC_JMP ||
		    decoded->mnemonic == ZYDIS_MNEMONIC_CALL)) {
		memmove(last + 2, last + 1, strlen(last));
		last[1] = '*';
	}
}

void instruction__disassemble(const struct instruction *instruction, bool is_32bit,
			      enum syntax syntax, struct disassembly *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	*out = (struct disassembly){ 0 };
	ZydisDecoderInit(&decoder,
			 is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	set_up(&formatter, syntax);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, instruction->bytes,
					       MIN(instruction->length, sizeof(instruction->bytes)),
					       &decoded, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(
		    &formatter, &decoded, operands, decoded.operand_count_visible, out->text,
		    sizeof(out->text) - 1, instruction->address, NULL))) {
		*out = (struct disassembly){ .text = "(bad)" };
		return;
	}
	respell_condition(out->text, sizeof(out->text));
	finish_branch(&decoded, operands, instruction->address, syntax, out);
}
