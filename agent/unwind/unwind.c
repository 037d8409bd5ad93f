/*
 * Each step uses the best that the code offers: its unwind table; else a rule derived from its
 * instructions; else the frame pointer; else the next return address on the stack. What does not
 * come from a table is believed only if it leads to just after a call instruction.
 */
#include "agent/unwind/unwind.h"

#include <errno.h>

#include "agent/unwind/libunwind_step.h"
#include "agent/unwind/rule_cache.h"

/* Code that never returns and has no table is start-up code, whose frames are small. */
#define SEARCH_BYTES 512
/* Thread-local storage lies between a thread's first frame and the top of its stack. */
#define ROOT_SEARCH_BYTES 8192
/* A frame pointer that leads further than this beyond the copy is taken to be none. */
#define GENERATED_FRAME_MAX_BYTES 65536

enum step { STEP_TAKEN, STEP_AT_ROOT, STEP_LEFT_THE_COPY, STEP_FAILED };

struct unwinder {
	struct rule_cache *rules;
	struct libunwind *libunwind;
	bool check_with_libunwind;

	const struct sample *sample;
	const struct mappings *mappings;
	const struct mapping *last_found;
	struct registers registers;
	bool is_call;	  /* the pc is a return address */
	size_t next_link; /* in the sample's frame chain */
	struct user_stack stack;
};

struct unwinder *unwinder_new(bool check_with_libunwind)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->rules = rule_cache_new();
	unwinder->libunwind = libunwind_new();
	unwinder->check_with_libunwind = check_with_libunwind;
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_cache_free(unwinder->rules);
	libunwind_free(unwinder->libunwind);
	free(unwinder);
}

/* Most callers lie in the same mapping as their callees. */
static const struct mapping *find_mapping(struct unwinder *unwinder, uint64_t address)
{
	const struct mapping *last = unwinder->last_found;

	if (!last || address < last->start || address >= last->end)
		unwinder->last_found = mappings_find(unwinder->mappings, address);
	return unwinder->last_found;
}

static uint64_t offset_in_file(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

static const struct rule *find_rule(struct unwinder *unwinder, const struct mapping *mapping,
				    uint64_t address, bool is_call)
{
	return rule_cache_find(unwinder->rules, mapping, task_of(&unwinder->sample->header),
			       offset_in_file(mapping, address), is_call);
}

/* Generated code cannot be read, so any address in it passes if may_be_generated. */
static bool is_return_address(struct unwinder *unwinder, uint64_t address, bool may_be_generated)
{
	const struct mapping *mapping = find_mapping(unwinder, address - 1);

	if (!mapping || !mapping->image)
		return mapping && may_be_generated;
	return find_rule(unwinder, mapping, address - 1, true)->is_return_site;
}

static enum step apply_rule(const struct sample *sample, const struct rule *rule,
			    struct registers *registers)
{
	static const int preserved[] = ARCH_PRESERVED;
	uint64_t *values = registers->values;
	uint64_t cfa = values[rule->cfa_register] + rule->cfa_offset;

	if (cfa <= values[REGISTER_SP])
		return STEP_FAILED;
	if (!sample_read_stack(sample, cfa + ARCH_RETURN_ADDRESS_OFFSET, &values[REGISTER_PC]))
		return STEP_LEFT_THE_COPY;
	for (size_t i = 0; i < ARRAY_SIZE(preserved); i++)
		if (rule->saved[i])
			sample_read_stack(sample, cfa + rule->saved[i], &values[preserved[i]]);
	values[REGISTER_SP] = cfa;
	return STEP_TAKEN;
}

static enum step leave_signal(const struct sample *sample, struct registers *registers)
{
	uint64_t sp = registers->values[REGISTER_SP];

	for (int number = 0; number < REGISTER_COUNT; number++)
		if (!sample_read_stack(sample, sp + arch_signal_offset(number),
				       &registers->values[number]))
			return STEP_LEFT_THE_COPY;
	return STEP_TAKEN;
}

static enum step ask_libunwind(struct unwinder *unwinder, const struct mapping *mapping,
			       uint64_t address, struct registers *registers)
{
	int err = libunwind_step(unwinder->libunwind, unwinder->sample, mapping, address,
				 registers);

	if (err)
		return err == -ERANGE ? STEP_LEFT_THE_COPY : STEP_FAILED;
	return STEP_TAKEN;
}

static void check_step(struct unwinder *unwinder, const struct mapping *mapping, uint64_t address,
		       const struct rule *rule)
{
	static const int preserved[] = ARCH_PRESERVED;
	struct registers ours = unwinder->registers, theirs = ours;
	enum step their_step = ask_libunwind(unwinder, mapping, address, &theirs);
	bool same = their_step == STEP_TAKEN && !theirs.values[REGISTER_PC];

	if (rule->kind == RULE_SIMPLE)
		same = apply_rule(unwinder->sample, rule, &ours) == their_step &&
		       ours.values[REGISTER_PC] == theirs.values[REGISTER_PC] &&
		       ours.values[REGISTER_SP] == theirs.values[REGISTER_SP];
	for (size_t i = 0; rule->kind == RULE_SIMPLE && i < ARRAY_SIZE(preserved); i++)
		same &= ours.values[preserved[i]] == theirs.values[preserved[i]];
	unwinder->stack.steps_checked++;
	unwinder->stack.steps_differing += !same;
}

static bool try_derived_rule(struct unwinder *unwinder, const struct rule *rule)
{
	struct registers caller = unwinder->registers;

	if (rule->kind != RULE_DERIVED ||
	    apply_rule(unwinder->sample, rule, &caller) != STEP_TAKEN ||
	    !is_return_address(unwinder, caller.values[REGISTER_PC], true))
		return false;
	unwinder->registers = caller;
	return true;
}

/* The chain that BPF followed reaches frames on other stacks than the copied one. */
static bool read_frame(struct unwinder *unwinder, uint64_t frame, uint64_t *caller_frame,
		       uint64_t *return_address)
{
	const struct sample *sample = unwinder->sample;

	for (size_t i = unwinder->next_link; i + 1 < sample->chain_length; i++) {
		if (sample->chain[i].frame != frame)
			continue;
		*caller_frame = sample->chain[i + 1].frame;
		*return_address = sample->chain[i].return_address;
		unwinder->next_link = i + 1;
		return true;
	}
	return frame >= unwinder->registers.values[REGISTER_SP] &&
	       sample_read_stack(sample, frame, caller_frame) &&
	       sample_read_stack(sample, frame + sizeof(frame), return_address);
}

static bool try_frame_pointer(struct unwinder *unwinder, bool is_trusted)
{
	uint64_t *values = unwinder->registers.values, caller_frame, return_address;

	if (!read_frame(unwinder, values[REGISTER_FP], &caller_frame, &return_address) ||
	    !(is_trusted ? find_mapping(unwinder, return_address) != NULL :
			   is_return_address(unwinder, return_address, true)))
		return false;
	values[REGISTER_SP] = values[REGISTER_FP] - ARCH_FRAME_POINTER_OFFSET;
	values[REGISTER_FP] = caller_frame;
	values[REGISTER_PC] = return_address;
	return true;
}

/* Go keeps frame pointers, but for small leaves and while a frame is being built or undone. */
static enum step step_go(struct unwinder *unwinder, const struct rule *rule)
{
	const uint64_t *values = unwinder->registers.values;
	uint64_t cfa = values[rule->cfa_register] + rule->cfa_offset;

	if (cfa + ARCH_FRAME_POINTER_OFFSET != values[REGISTER_FP] &&
	    try_derived_rule(unwinder, rule))
		return STEP_TAKEN;
	if (!values[REGISTER_FP])
		return STEP_AT_ROOT;
	if (try_frame_pointer(unwinder, true))
		return STEP_TAKEN;
	return unwinder->next_link + 1 == CHAIN_MAX_LINKS ? STEP_LEFT_THE_COPY : STEP_FAILED;
}

/* For a leaf that has no frame, and whose return address is this far above the stack pointer. */
static bool try_frameless(struct unwinder *unwinder, int offset)
{
	uint64_t *values = unwinder->registers.values, return_address;

	if (offset < 0 ||
	    !sample_read_stack(unwinder->sample, values[REGISTER_SP] + offset, &return_address) ||
	    !is_return_address(unwinder, return_address, true))
		return false;
	values[REGISTER_SP] += offset + sizeof(return_address);
	values[REGISTER_PC] = return_address;
	unwinder->stack.frames[0].is_frameless = true;
	return true;
}

/* Where the instructions show that the leaf is being entered or left. */
static bool try_leaf_at_edge(struct unwinder *unwinder)
{
	const struct sample *sample = unwinder->sample;

	return unwinder->stack.depth == 1 && sample->code &&
	       try_frameless(unwinder, arch_frameless_offset(sample->code, sample->code_size));
}

/*
 * V8's builtins move their arguments and end in jumps, so a derived rule is good only for telling
 * that there is a frame. Many have none, and then the frame pointer is that of their JavaScript.
 */
static bool try_v8_builtin(struct unwinder *unwinder, const struct rule *rule)
{
	const uint64_t *values = unwinder->registers.values;
	uint64_t slot = values[REGISTER_FP] + ARCH_V8_CONTEXT_OFFSET, context = 0;
	bool has_frame = rule->kind == RULE_DERIVED && rule->cfa_register == REGISTER_FP;

	if (unwinder->stack.depth == 1 && !has_frame && slot >= values[REGISTER_SP])
		sample_read_stack(unwinder->sample, slot, &context);
	return (context & ARCH_V8_POINTER_TAG && try_frameless(unwinder, 0)) ||
	       try_leaf_at_edge(unwinder) || try_frame_pointer(unwinder, false);
}

/* Looks upwards for a return address. If the whole stack has no more, this is its root. */
static enum step search_stack(struct unwinder *unwinder, size_t within_bytes)
{
	uint64_t *values = unwinder->registers.values, word;
	uint64_t sp = values[REGISTER_SP], at = sp;

	for (; at - sp < ROOT_SEARCH_BYTES && sample_read_stack(unwinder->sample, at, &word);
	     at += sizeof(word)) {
		if (!is_return_address(unwinder, word, false))
			continue;
		if (at - sp >= within_bytes)
			return STEP_FAILED;
		values[REGISTER_PC] = word;
		values[REGISTER_SP] = at + sizeof(word);
		unwinder->stack.has_guess = true;
		return STEP_TAKEN;
	}
	if (at - sp >= ROOT_SEARCH_BYTES)
		return STEP_FAILED;
	return unwinder->sample->header.flags & RECORD_STACK_WHOLE ? STEP_AT_ROOT :
								     STEP_LEFT_THE_COPY;
}

static enum step step_in_file(struct unwinder *unwinder, const struct mapping *mapping,
			      uint64_t address, const struct rule *rule)
{
	if (unwinder->check_with_libunwind &&
	    (rule->kind == RULE_SIMPLE || rule->kind == RULE_ROOT))
		check_step(unwinder, mapping, address, rule);
	if (rule->kind == RULE_SIMPLE)
		return apply_rule(unwinder->sample, rule, &unwinder->registers);
	if (rule->kind == RULE_ROOT || rule->kind == RULE_GO_ROOT)
		return STEP_AT_ROOT;
	if (rule->kind == RULE_SIGNAL)
		return leave_signal(unwinder->sample, &unwinder->registers);
	if (rule->kind == RULE_COMPLEX)
		return ask_libunwind(unwinder, mapping, address, &unwinder->registers);
	/* C libraries end the table before this call, as the child wakes on an empty stack. */
	if (unwinder->registers.is_newborn && unwinder->stack.depth == 1)
		return try_derived_rule(unwinder, rule) ? STEP_TAKEN : STEP_AT_ROOT;
	if (mapping->image->layout.is_go)
		return step_go(unwinder, rule);
	if (mapping->image->build.has_v8_builtins && try_v8_builtin(unwinder, rule))
		return STEP_TAKEN;
	if (try_derived_rule(unwinder, rule) || try_frame_pointer(unwinder, false))
		return STEP_TAKEN;
	return search_stack(unwinder, SEARCH_BYTES);
}

static enum step step_generated(struct unwinder *unwinder)
{
	const struct sample *sample = unwinder->sample;
	uint64_t beyond = unwinder->registers.values[REGISTER_FP] + sizeof(struct chain_link) -
			  (sample->stack_address + sample->stack_size);

	if (try_leaf_at_edge(unwinder) || try_frame_pointer(unwinder, false))
		return STEP_TAKEN;
	return beyond && beyond <= GENERATED_FRAME_MAX_BYTES ? STEP_LEFT_THE_COPY : STEP_FAILED;
}

/* Adds the present frame and moves to its caller. */
static enum step step(struct unwinder *unwinder)
{
	struct user_stack *stack = &unwinder->stack;
	uint64_t pc = unwinder->registers.values[REGISTER_PC];
	/* A return address follows its call and may already belong to the next function. */
	uint64_t address = pc - unwinder->is_call;
	const struct mapping *mapping = find_mapping(unwinder, address);

	/* Some start-up code marks the root with a zero; so does a page that could not be read. */
	if (!pc)
		return search_stack(unwinder, 0);

	struct user_frame *frame = &stack->frames[stack->depth++];
	*frame = (struct user_frame){ .address = address,
				      .stack_pointer = unwinder->registers.values[REGISTER_SP],
				      .frame_pointer = unwinder->registers.values[REGISTER_FP] };
	if (!mapping || !mapping->image) {
		stack->has_unmapped_address |= !mapping;
		frame->is_generated = mapping && !mapping->inode;
		unwinder->is_call = true;
		return step_generated(unwinder);
	}

	struct rule rule = *find_rule(unwinder, mapping, address, unwinder->is_call);
	/* A signal handler returns to the very start of the code that ends the signal. */
	frame->offset = offset_in_file(mapping, rule.is_signal_frame ? pc : address);
	frame->mapping = mapping;
	frame->function_start = rule.function_start;
	unwinder->is_call = !rule.is_signal_frame;
	return step_in_file(unwinder, mapping, address, &rule);
}

const struct user_stack *unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
				       const struct mappings *mappings)
{
	struct user_stack *stack = &unwinder->stack;
	enum step last = sample->has_registers ? STEP_TAKEN : STEP_AT_ROOT;

	unwinder->sample = sample;
	unwinder->mappings = mappings;
	unwinder->last_found = NULL;
	unwinder->registers = sample->registers;
	unwinder->is_call = false;
	unwinder->next_link = 0;
	memset(stack, 0, offsetof(struct user_stack, frames));
	while (last == STEP_TAKEN && stack->depth < AGENT_MAX_USER_FRAMES)
		last = step(unwinder);

	bool was_cut = sample->header.flags & RECORD_STACK_CUT;
	if (last == STEP_AT_ROOT)
		stack->end = STACK_COMPLETE;
	else if (last == STEP_TAKEN || (was_cut && (last == STEP_LEFT_THE_COPY || !sample->stack)))
		stack->end = STACK_TRUNCATED;
	else
		stack->end = STACK_INCOMPLETE;
	return stack;
}
