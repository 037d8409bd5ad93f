/*
 * HotSpot. With -XX:+PreserveFramePointer its frames can be walked, and jvm/library.c writes the
 * perf map. That also tells what is inlined where, and where each method's metadata lies, which is
 * what a frame of the interpreter points to.
 */
#include "agent/process/elf_exports.h"
#include "agent/runtime/generated.h"
#include "agent/runtime/jvm_code.h"
#include "base/text.h"
#include "schema/wire.h"

static bool recognise(struct image *image, struct runtime_build *build)
{
	build->layout = elf_export_find(image, "gHotSpotVMStructs") ? &runtime_jvm : NULL;
	return build->layout;
}

/* The innermost jvm_part at the address, or NULL. */
static void *find_part(struct stack_edit *edit, uint64_t address)
{
	struct perf_map_entry entry;

	if (!perf_map_find(edit->instance->perf_map, address, &entry))
		return NULL;

	struct jvm_code *code = memo_get(edit->memo, MEMO_JVM_CODE, entry.key);
	if (!code) {
		char *more, *name = generated_read_entry(edit, &entry, &more);

		if (!name)
			return NULL;
		code = memo_add(edit->memo, MEMO_JVM_CODE, entry.key, sizeof(*code));
		*code = jvm_code_parse(edit->memo, name, more);
	}
	return jvm_code_part_at(code, address - entry.range.start);
}

static void add_frame(struct stack_edit *edit, const struct user_frame *frame, void *part);

static const struct generated_namer namer = { find_part, MEMO_JVM_PART, add_frame };

/* Only a method's very address is believed, so another layout of frames gives no names at all. */
static void add_interpreted(struct stack_edit *edit, const struct user_frame *frame)
{
	uint64_t slot = frame->frame_pointer + ARCH_HOTSPOT_METHOD_OFFSET, method;
	const struct jvm_part *part = NULL;

	if (slot >= frame->stack_pointer && sample_read_stack(edit->sample, slot, &method))
		part = generated_recall(edit, &namer, method);
	if (part && part->kind == JVM_CODE_METHODS && part->caller)
		stack_edit_add(edit, part->function);
	else
		stack_edit_add_gap(edit, GAP_UNREADABLE, MODULE_JVM, FRAME_INTERPRETED);
}

static void add_parts(struct stack_edit *edit, const struct user_frame *frame,
		      const struct jvm_part *part)
{
	if (part && part->kind == JVM_CODE_INTERPRETER) {
		add_interpreted(edit, frame);
	} else if (part && part->kind == JVM_CODE_PLAIN) {
		for (; part; part = part->caller)
			stack_edit_add(edit, part->function);
	} else if (perf_map_is_open(edit->instance->perf_map)) {
		stack_edit_add_gap(edit, GAP_UNREADABLE, MODULE_JVM, FRAME_GENERATED);
	} else {
		stack_edit_add_gap(edit, GAP_NO_PERF_MAP, MODULE_JVM, FRAME_JVM_WITHOUT_FLAGS);
	}
}

/* The stubs that pick a virtual method have no frame, so walking frames skips their caller. */
static void add_caller_of_stub(struct stack_edit *edit, const struct user_frame *stub)
{
	const struct runtime_function *leaf = edit->out->frames[0].function;
	struct user_frame caller = *stub;

	if (!text_ends_with(leaf->name, "table stub]") ||
	    !sample_read_stack(edit->sample, stub->stack_pointer, &caller.address))
		return;
	caller.address--;
	add_parts(edit, &caller, generated_recall(edit, &namer, caller.address));
}

static void add_frame(struct stack_edit *edit, const struct user_frame *frame, void *part)
{
	add_parts(edit, frame, part);
	if (frame == edit->native->frames)
		add_caller_of_stub(edit, frame);
}

static void name_frames(struct stack_edit *edit)
{
	generated_name_frames(edit, &namer);
}

const struct runtime runtime_jvm = { .recognise = recognise,
				     .name_frames = name_frames,
				     .policy_flags = POLICY_CODE,
				     .has_perf_map = true };
