#include "agent/unwind/cfi.h"

#include <dwarf.h>

/* Compilers nest DW_CFA_remember_state one deep. */
#define MAX_REMEMBERED 8
#define MAX_EXPRESSION_BYTES 64
#define OPERAND_MASK 0x3f

struct row {
	uint64_t cfa_register;
	int64_t cfa_offset;
	bool cfa_is_expression;
	struct location {
		enum { UNCHANGED, UNDEFINED, ON_STACK, ELSEWHERE } kind;
		int64_t offset;
	} registers[REGISTER_COUNT];
};

struct machine {
	const struct cie *cie;
	struct cursor in;
	uint64_t address;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
	bool names_other_registers; /* such as vector registers, which libunwind refuses */
};

/*
 * libunwind trusts its input, so it gets only the operations that signal frames, PLTs, realigned
 * stacks and OpenSSL's assembly use. None of them can loop or trap.
 */
static bool is_harmless(struct cursor in)
{
	if (cursor_left(&in) > MAX_EXPRESSION_BYTES)
		return false;
	while (cursor_left(&in)) {
		uint8_t op = cursor_u8(&in);

		if (op >= DW_OP_breg0 && op < DW_OP_breg0 + REGISTER_COUNT)
			cursor_sleb(&in);
		else if (op == DW_OP_plus_uconst || op == DW_OP_constu || op == DW_OP_consts)
			cursor_uleb(&in);
		else if (op >= DW_OP_const1u && op <= DW_OP_const8s)
			cursor_bytes(&in, 1u << (op - DW_OP_const1u) / 2);
		else if ((op < DW_OP_lit0 || op > DW_OP_lit31) && op != DW_OP_deref &&
			 op != DW_OP_drop && op != DW_OP_and && op != DW_OP_minus &&
			 op != DW_OP_mul && op != DW_OP_plus && op != DW_OP_shl && op != DW_OP_ge)
			return false;
	}
	return !in.failed;
}

static void skip_expression(struct machine *machine)
{
	if (!is_harmless(cursor_part(&machine->in, cursor_uleb(&machine->in))))
		cursor_fail(&machine->in);
}

static void locate(struct machine *machine, uint64_t number, struct location location)
{
	if (number < REGISTER_COUNT)
		machine->row.registers[number] = location;
	else
		machine->names_other_registers = true;
}

static void restore(struct machine *machine, uint64_t number)
{
	locate(machine, number, machine->initial.registers[number % REGISTER_COUNT]);
}

static int64_t scaled(const struct machine *machine, uint64_t factor)
{
	return (int64_t)(factor * (uint64_t)machine->cie->data_alignment);
}

static void save(struct machine *machine, uint64_t number, uint64_t factor)
{
	locate(machine, number, (struct location){ ON_STACK, scaled(machine, factor) });
}

/* The instructions whose first operand is a register's number. */
static void run_for_register(struct machine *machine, uint8_t op, uint64_t number)
{
	struct cursor *in = &machine->in;

	switch (op) {
	case DW_CFA_offset_extended:
		return save(machine, number, cursor_uleb(in));
	case DW_CFA_offset_extended_sf:
		return save(machine, number, cursor_sleb(in));
	case DW_CFA_restore_extended:
		return restore(machine, number);
	case DW_CFA_undefined:
		return locate(machine, number, (struct location){ UNDEFINED });
	case DW_CFA_same_value:
		return locate(machine, number, (struct location){ UNCHANGED });
	case DW_CFA_register:
		machine->names_other_registers |= cursor_uleb(in) >= REGISTER_COUNT;
		return locate(machine, number, (struct location){ ELSEWHERE });
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		skip_expression(machine);
		return locate(machine, number, (struct location){ ELSEWHERE });
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(in);
		return locate(machine, number, (struct location){ ELSEWHERE });
	case DW_CFA_def_cfa:
		machine->row.cfa_offset = (int64_t)cursor_uleb(in);
		break;
	case DW_CFA_def_cfa_sf:
		machine->row.cfa_offset = scaled(machine, cursor_sleb(in));
		break;
	case DW_CFA_def_cfa_register:
		break;
	default:
		return cursor_fail(in);
	}
	machine->row.cfa_register = number;
	machine->row.cfa_is_expression = false;
	machine->names_other_registers |= number >= REGISTER_COUNT;
}

static void advance(struct machine *machine, uint64_t steps)
{
	machine->address += steps * machine->cie->code_alignment;
}

static void run_extended(struct machine *machine, uint8_t op)
{
	struct cursor *in = &machine->in;

	switch (op) {
	case DW_CFA_nop:
		return;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return advance(machine, cursor_uint(in, 1u << (op - DW_CFA_advance_loc1)));
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return cursor_fail(in);
		machine->remembered[machine->depth++] = machine->row;
		return;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return cursor_fail(in);
		machine->row = machine->remembered[--machine->depth];
		return;
	case DW_CFA_def_cfa_offset:
		machine->row.cfa_offset = (int64_t)cursor_uleb(in);
		return;
	case DW_CFA_def_cfa_offset_sf:
		machine->row.cfa_offset = scaled(machine, cursor_sleb(in));
		return;
	case DW_CFA_def_cfa_expression:
		machine->row.cfa_is_expression = true;
		return skip_expression(machine);
	case DW_CFA_GNU_args_size:
		cursor_uleb(in);
		return;
	default:
		return run_for_register(machine, op, cursor_uleb(in));
	}
}

static bool run_until(struct machine *machine, struct cursor instructions, uint64_t address)
{
	machine->in = instructions;
	while (cursor_left(&machine->in) && machine->address <= address) {
		uint8_t op = cursor_u8(&machine->in), operand = op & OPERAND_MASK;

		if (op - operand == DW_CFA_advance_loc)
			advance(machine, operand);
		else if (op - operand == DW_CFA_offset)
			save(machine, operand, cursor_uleb(&machine->in));
		else if (op - operand == DW_CFA_restore)
			restore(machine, operand);
		else
			run_extended(machine, op);
	}
	return !machine->in.failed;
}

static bool make_simple(const struct row *row, struct rule *rule)
{
	static const int preserved[] = ARCH_PRESERVED;
	const struct location *caller = &row->registers[REGISTER_PC];

	if (row->cfa_is_expression || row->cfa_register >= REGISTER_PC ||
	    row->cfa_offset != (int32_t)row->cfa_offset || caller->kind != ON_STACK ||
	    caller->offset != ARCH_RETURN_ADDRESS_OFFSET ||
	    row->registers[REGISTER_SP].kind != UNCHANGED)
		return false;
	rule->cfa_register = row->cfa_register;
	rule->cfa_offset = (int32_t)row->cfa_offset;
	for (size_t i = 0; i < ARRAY_SIZE(preserved); i++) {
		const struct location *saved = &row->registers[preserved[i]];

		if (saved->kind == ELSEWHERE || saved->offset != (int16_t)saved->offset ||
		    (saved->kind == ON_STACK && !saved->offset))
			return false;
		rule->saved[i] = (int16_t)saved->offset;
	}
	return true;
}

bool cfi_rule_at(const struct fde *fde, uint64_t address, struct rule *out)
{
	struct machine machine;

	/* Not with an initialiser, which would clear the remembered rows too. */
	machine.cie = &fde->cie;
	machine.address = machine.depth = 0;
	machine.names_other_registers = false;
	machine.row = machine.initial = (struct row){ .cfa_register = REGISTER_COUNT };
	if (fde->cie.return_register != REGISTER_PC ||
	    !run_until(&machine, fde->cie.instructions, UINT64_MAX))
		return false;
	machine.initial = machine.row;
	machine.address = fde->start;
	if (!run_until(&machine, fde->instructions, address))
		return false;

	*out = (struct rule){ .is_signal_frame = fde->cie.is_signal_frame };
	if (machine.row.registers[REGISTER_PC].kind == UNDEFINED)
		out->kind = RULE_ROOT;
	else if (make_simple(&machine.row, out))
		out->kind = RULE_SIMPLE;
	else if (!machine.names_other_registers &&
		 (machine.row.cfa_is_expression || machine.row.cfa_register < REGISTER_COUNT))
		out->kind = RULE_COMPLEX;
	return out->kind != RULE_NONE;
}
