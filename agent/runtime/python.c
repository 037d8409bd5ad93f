/*
 * CPython. BPF copies the chain of frames (bpf/python_frames.h). Each run of them belongs to one
 * call of the evaluation loop and takes that call's place. The call is found by an address on its
 * stack, so it does not matter how the compiler split or named the loop.
 */
#include "agent/process/elf_exports.h"
#include "agent/runtime/python_functions.h"
#include "agent/runtime/python_layouts.h"
#include "base/cursor.h"
#include "schema/wire.h"

#define EVALUATION_LOOP "_PyEval_EvalFrameDefault"
/* The layout is fixed from a version's first release candidate on. */
#define LEVEL_CANDIDATE 0xc

/* 0 if it is not a released version of Python 3. */
static unsigned read_minor_version(struct image *image)
{
	uint64_t address = elf_export_find(image, "Py_Version"), version;

	/* That symbol came with 3.11, and this one with 3.10. */
	if (!address)
		return elf_export_find(image, "Py_NewRef") ? 10 : 0;
	if (!image_read_address(image, address, &version, sizeof(version)) || version >> 24 != 3 ||
	    (version >> 4 & 15) < LEVEL_CANDIDATE)
		return 0;
	return version >> 16 & 255;
}

/* Builds that are free-threaded or trace references have larger objects, and so fail the check. */
static bool recognise(struct image *image, struct runtime_build *build)
{
	uint64_t loop = elf_export_find(image, EVALUATION_LOOP), code_bytes;
	uint64_t code_type = loop ? elf_export_find(image, "PyCode_Type") : 0;

	if (!code_type)
		return false;

	const struct python_layout *layout = python_layout_of(read_minor_version(image));
	if (layout &&
	    image_read_address(image, code_type + PYTHON_TYPE_BASIC_SIZE, &code_bytes,
			       sizeof(code_bytes)) &&
	    code_bytes == layout->code_bytes)
		build->layout = layout;
	elf_layout_offset(&image->layout, loop, &build->interpreter_start);
	return true;
}

static void prepare(const struct runtime_build *build, struct program *program, pid_t pid,
		    bool is_guess)
{
	program_set_python(program, pid, build->layout, is_guess);
}

struct splice {
	struct stack_edit *edit;
	const struct python_layout *layout;
	size_t next_native;
	uint64_t cframe; /* of the next call; 0 if unknown */
	const struct python_file *file;
	struct runtime_function *function; /* the last; NULL for one that is not shown */
};

static void keep_native_before(struct splice *splice, size_t end)
{
	while (splice->next_native < end)
		stack_edit_keep(splice->edit, &splice->edit->native->frames[splice->next_native++]);
}

static bool is_of_interpreter(const struct stack_edit *edit, const struct user_frame *frame)
{
	return frame->mapping && frame->mapping->image == edit->instance->image;
}

/* Moves on to the call whose stack holds the address, which may be 0, and leaves that call out. */
static void pass_call(struct splice *splice, uint64_t address)
{
	const struct user_stack *native = splice->edit->native;
	size_t at = splice->next_native;

	if (at == native->depth || (address && address < native->frames[at].stack_pointer))
		return;
	while (at + 1 < native->depth &&
	       (!address || native->frames[at + 1].stack_pointer <= address))
		at++;
	if (at + 1 < native->depth) {
		keep_native_before(splice, at);
		splice->next_native += is_of_interpreter(splice->edit, &native->frames[at]);
	} else if (native->end != STACK_COMPLETE) {
		keep_native_before(splice, native->depth);
	}
}

static bool read_frame(struct cursor *in, struct python_frame *frame, struct cursor *name,
		       struct cursor *file)
{
	const void *bytes = cursor_left(in) ? cursor_bytes(in, sizeof(*frame)) : NULL;

	if (!bytes)
		return false;
	memcpy(frame, bytes, sizeof(*frame));
	*name = cursor_part(in, frame->name_bytes);
	*file = cursor_part(in, frame->file_bytes);
	return !in->failed;
}

/* An address on the stack of the call that the next frames belong to, or 0. */
static uint64_t find_call(struct splice *splice, struct cursor rest)
{
	uint64_t cframe = splice->cframe;
	struct python_frame frame;
	struct cursor name, file;

	if (splice->layout->entries == PYTHON_ENTRIES_ON_STACK) {
		while (read_frame(&rest, &frame, &name, &file))
			if (frame.flags & PYTHON_FRAME_ENTRY)
				return frame.address;
		return 0;
	}
	splice->cframe = 0;
	sample_read_stack(splice->edit->sample, cframe + splice->layout->cframe_previous,
			  &splice->cframe);
	return cframe;
}

static struct runtime_function *find_function(struct splice *splice,
					      const struct python_frame *frame, struct cursor name,
					      struct cursor file)
{
	struct stack_edit *edit = splice->edit;

	if (frame->flags & PYTHON_FRAME_KNOWN)
		return known_codes_find(edit->memo, frame->key);
	if (!(frame->flags & PYTHON_FRAME_SAME_FILE))
		splice->file = python_file_find(edit, file);

	struct runtime_function *function = python_function_find(edit, splice->file, name,
								 frame->line);
	if (function)
		known_codes_note(edit->known_codes, edit->memo, frame->key, function,
				 (int64_t)edit->sample->header.time_ns);
	return function;
}

static void add_function(struct splice *splice, const struct python_frame *frame,
			 struct cursor name, struct cursor file)
{
	struct stack_edit *edit = splice->edit;

	if (!(frame->flags & PYTHON_FRAME_SAME_CODE)) {
		splice->function = find_function(splice, frame, name, file);
		if (!splice->function) {
			edit->gap = GAP_UNREADABLE;
			splice->function = memo_marker(edit->memo, MODULE_PYTHON, FRAME_UNKNOWN);
		}
		/* The interpreter's own code has no line, such as what follows a call of __init__.
		 */
		if (!frame->line)
			splice->function = NULL;
	}
	if (splice->function)
		stack_edit_add(edit, splice->function);
}

static bool is_in_evaluation_loop(const struct stack_edit *edit)
{
	for (size_t i = 0; i < edit->native->depth; i++) {
		const struct user_frame *frame = &edit->native->frames[i];

		if (frame->function_start == edit->instance->image->build.interpreter_start &&
		    is_of_interpreter(edit, frame))
			return true;
	}
	return false;
}

static void name_frames(struct stack_edit *edit)
{
	struct cursor in = cursor_new(edit->sample->python, edit->sample->python_size), name, file;
	struct splice splice = { edit, edit->instance->image->build.layout,
				 .cframe = cursor_u64(&in) };
	uint32_t minor_version = cursor_u32(&in), end = cursor_u32(&in);
	struct python_frame frame = { .flags = PYTHON_FRAME_ENTRY };

	if (minor_version != splice.layout->minor_version || !cursor_left(&in)) {
		edit->gap = is_in_evaluation_loop(edit) ? GAP_UNREADABLE : GAP_NONE;
		keep_native_before(&splice, edit->native->depth);
		return;
	}
	while (cursor_left(&in)) {
		if (frame.flags & PYTHON_FRAME_ENTRY)
			pass_call(&splice, find_call(&splice, in));
		if (read_frame(&in, &frame, &name, &file) && !(frame.flags & PYTHON_FRAME_NO_CODE))
			add_function(&splice, &frame, name, file);
	}
	if (end == PYTHON_END_ROOT)
		keep_native_before(&splice, edit->native->depth);
	else
		edit->out->end = end == PYTHON_END_CUT ? STACK_TRUNCATED : STACK_INCOMPLETE;
	if (end == PYTHON_END_UNREADABLE)
		edit->gap = GAP_UNREADABLE;
}

const struct runtime runtime_python = { .recognise = recognise,
					.prepare = prepare,
					.name_frames = name_frames,
					.policy_flags = POLICY_PYTHON };
