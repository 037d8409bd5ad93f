/*
 * Unwind rules for code without tables: musl, hand-written assembly, lld's PLT, Go's leaves.
 *
 * A function has to undo its frame before it returns. So the instructions from the sampled one to
 * a `ret` are run on symbolic values, and what the stack pointer then is, in terms of the registers
 * at the start, gives the frame's size. Any path will do, but a call may never return and be
 * followed by unrelated code, so paths that cross the fewest calls are tried first.
 */
#include <Zydis/Zydis.h>

#include "agent/arch/arch.h"
#include "agent/unwind/rule.h"
#include "base/idmap.h"
#include "base/mem.h"

#define MAX_INSTRUCTIONS 2000
#define MAX_OPEN_PATHS 32
#define MAX_STORES 8
#define GENERAL_REGISTERS 16

/* A register's value at the start plus an offset, or what memory held at that address. */
struct value {
	enum { UNKNOWN, ADDRESS, LOADED } kind;
	int base;
	int64_t offset;
};

struct path {
	uint64_t at;
	unsigned calls;
	struct value registers[GENERAL_REGISTERS];
	/* Preserved registers that the path itself saved, as a prologue does. */
	struct {
		struct value address, value;
	} stores[MAX_STORES];
	size_t store_count;
};

struct search {
	code_reader *read_code;
	void *context;
	ZydisDecoder decoder;
	struct path open[MAX_OPEN_PATHS];
	size_t open_count;
	struct idmap visited;
	/* An indirect jump is a tail call or a switch, so it counts only if no path returns. */
	struct path jump;
	bool has_jump;
};

static const int preserved[] = ARCH_PRESERVED;

/* The DWARF number of the general register that holds reg, or -1. */
static int register_number(ZydisRegister reg)
{
	static const int numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return -1;
	return numbers[whole - ZYDIS_REGISTER_RAX];
}

static bool is_preserved(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(preserved); i++)
		if (preserved[i] == number)
			return true;
	return false;
}

static struct value plus(struct value value, int64_t amount)
{
	return value.kind == ADDRESS ?
		       (struct value){ ADDRESS, value.base, value.offset + amount } :
		       (struct value){};
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
	int base = register_number(operand->mem.base);

	if (base < 0 || operand->mem.index != ZYDIS_REGISTER_NONE)
		return (struct value){};
	return plus(path->registers[base], operand->mem.disp.value);
}

static struct value load(const struct path *path, struct value address)
{
	if (address.kind != ADDRESS)
		return (struct value){};
	for (size_t i = path->store_count; i--;)
		if (path->stores[i].address.base == address.base &&
		    path->stores[i].address.offset == address.offset)
			return path->stores[i].value;
	return (struct value){ LOADED, address.base, address.offset };
}

static void store(struct path *path, struct value address, struct value value)
{
	if (address.kind != ADDRESS || value.kind != ADDRESS || value.offset ||
	    !is_preserved(value.base) || path->store_count == MAX_STORES)
		return;
	path->stores[path->store_count].address = address;
	path->stores[path->store_count++].value = value;
}

static struct value read_operand(const struct path *path, const ZydisDecodedOperand *operand)
{
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(path, address_of(path, operand));
	if (operand->size != 64 || operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct value){};

	int number = register_number(operand->reg.value);
	return number < 0 ? (struct value){} : path->registers[number];
}

static void write_operand(struct path *path, const ZydisDecodedOperand *operand, struct value value)
{
	if (operand->size != 64)
		value = (struct value){};
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		store(path, address_of(path, operand), value);
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return;

	int number = register_number(operand->reg.value);
	if (number >= 0)
		path->registers[number] = value;
}

static void push(struct path *path, struct value value)
{
	path->registers[REGISTER_SP] = plus(path->registers[REGISTER_SP], -8);
	store(path, path->registers[REGISTER_SP], value);
}

static struct value pop(struct path *path)
{
	struct value value = load(path, path->registers[REGISTER_SP]);

	path->registers[REGISTER_SP] = plus(path->registers[REGISTER_SP], 8);
	return value;
}

/* The instructions that build and undo frames. False for any other. */
static bool run_known(struct path *path, ZydisMnemonic mnemonic,
		      const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *target = &operands[0], *source = &operands[1];

	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		push(path, read_operand(path, target));
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		push(path, (struct value){});
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		write_operand(path, target, pop(path));
	} else if (mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		pop(path);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		path->registers[REGISTER_SP] = path->registers[REGISTER_FP];
		path->registers[REGISTER_FP] = pop(path);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		write_operand(path, target, read_operand(path, source));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
		write_operand(path, target, address_of(path, source));
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		int64_t sign = mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1;

		write_operand(path, target,
			      plus(read_operand(path, target), sign * source->imm.value.s));
	} else {
		return false;
	}
	return true;
}

static void run(struct path *path, const ZydisDecodedInstruction *instruction,
		const ZydisDecodedOperand *operands)
{
	if (run_known(path, instruction->mnemonic, operands))
		return;
	for (size_t i = 0; i < instruction->operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			write_operand(path, &operands[i], (struct value){});
}

static void cross_call(struct path *path)
{
	path->calls++;
	for (int number = 0; number < GENERAL_REGISTERS; number++)
		if (number != REGISTER_SP && !is_preserved(number))
			path->registers[number] = (struct value){};
}

static void postpone(struct search *search, const struct path *path, uint64_t at)
{
	if (search->open_count == MAX_OPEN_PATHS)
		return;
	search->open[search->open_count] = *path;
	search->open[search->open_count++].at = at;
}

static struct path take_best(struct search *search)
{
	size_t best = search->open_count - 1;

	for (size_t i = best; i--;)
		if (search->open[i].calls < search->open[best].calls)
			best = i;

	struct path path = search->open[best];
	search->open[best] = search->open[--search->open_count];
	return path;
}

/* False at an address that some path has been to, and at anything but ordinary code. */
static bool fetch(struct search *search, uint64_t at, ZydisDecodedInstruction *instruction,
		  ZydisDecodedOperand *operands)
{
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	uint32_t position = search->visited.count;

	if (position == MAX_INSTRUCTIONS || idmap_add(&search->visited, at, position) != position)
		return false;
	size_t size = search->read_code(search->context, at, code, sizeof(code));
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, code, size, instruction,
						   operands)) &&
	       instruction->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_UD2 &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_HLT;
}

/* Runs up to the next call. True if the path ends in a return. */
static bool follow(struct search *search, struct path *path)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;

	while (fetch(search, path->at, &instruction, operands)) {
		ZydisInstructionCategory category = instruction.meta.category;
		bool direct = instruction.raw.imm[0].is_relative;

		path->at += instruction.length;
		if (category == ZYDIS_CATEGORY_RET)
			return true;
		if (category == ZYDIS_CATEGORY_CALL) {
			cross_call(path);
			postpone(search, path, path->at);
			return false;
		}
		if (category == ZYDIS_CATEGORY_UNCOND_BR && !direct) {
			if (!search->has_jump)
				search->jump = *path;
			search->has_jump = true;
			return false;
		}
		if (category == ZYDIS_CATEGORY_UNCOND_BR)
			path->at += instruction.raw.imm[0].value.s;
		else if (direct)
			postpone(search, path, path->at + instruction.raw.imm[0].value.s);
		else
			run(path, &instruction, operands);
	}
	return false;
}

static bool make_rule(const struct path *path, struct rule *out)
{
	struct value cfa = plus(path->registers[REGISTER_SP], -ARCH_RETURN_ADDRESS_OFFSET);

	if (cfa.kind != ADDRESS || cfa.offset != (int32_t)cfa.offset ||
	    (cfa.base == REGISTER_SP && cfa.offset <= 0))
		return false;
	*out = (struct rule){ .kind = RULE_DERIVED,
			      .cfa_register = cfa.base,
			      .cfa_offset = (int32_t)cfa.offset };
	for (size_t i = 0; i < ARRAY_SIZE(preserved); i++) {
		struct value value = path->registers[preserved[i]];
		int64_t offset = value.offset - cfa.offset;

		if (value.kind == LOADED && value.base == cfa.base && offset == (int16_t)offset)
			out->saved[i] = (int16_t)offset;
	}
	return true;
}

bool arch_derive_rule(code_reader *read_code, void *context, uint64_t offset, bool leaves_by_jump,
		      struct rule *out)
{
	struct search search = { .read_code = read_code, .context = context, .open_count = 1 };
	bool found = false;

	ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	search.open[0].at = offset;
	for (int number = 0; number < GENERAL_REGISTERS; number++)
		search.open[0].registers[number] = (struct value){ ADDRESS, number };

	while (search.open_count && !found && !(leaves_by_jump && search.has_jump)) {
		struct path path = take_best(&search);

		found = follow(&search, &path) && make_rule(&path, out);
	}
	idmap_clear(&search.visited);
	return found || (search.has_jump && make_rule(&search.jump, out));
}
