/*
 * Node. V8 keeps frame pointers, and lists each piece of code in the perf map as
 * `KIND:TIER NAME FILE:LINE:COLUMN`. With --interpreted-frames-native-stack, each interpreted
 * function gets its own copy of the interpreter's entry, and so a line too.
 */
#include "agent/process/elf_exports.h"
#include "agent/runtime/generated.h"
#include "agent/runtime/script_files.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/script_names.h"
#include "schema/wire.h"

/* V8 lists bytecode too, which starts after a header in the heap. */
#define CODE_ALIGNMENT 16

struct script {
	const char *file, *variant;
};

static bool recognise(struct image *image, struct runtime_build *build)
{
	if (!elf_export_find(image, "node_module_register"))
		return false;
	build->layout = &runtime_node;
	build->has_v8_builtins = true;
	return true;
}

static void set_file(struct stack_edit *edit, struct runtime_function *function, char *location)
{
	function->line = script_cut_line(location);
	location = script_strip_address(location);

	uint64_t key = hash_pair(hash_text(location, 0), edit->instance->serial);
	struct script *script = memo_get(edit->memo, MEMO_NODE_SCRIPT, key);
	if (!script) {
		script = memo_add(edit->memo, MEMO_NODE_SCRIPT, key, sizeof(*script));
		script->file = memo_text(edit->memo, location);
		script->variant = script_node_variant(edit->instance->root, script->file);
	}
	function->file = script->file;
	function->variant = script->variant;
}

static struct runtime_function *describe(struct stack_edit *edit,
					 const struct perf_map_entry *entry)
{
	char *more, *location, *text = generated_read_entry(edit, entry, &more);

	if (!text)
		return NULL;

	struct runtime_function *function = memo_add(edit->memo, MEMO_FUNCTION, entry->key,
						     sizeof(*function));
	*function = (struct runtime_function){ MODULE_NODE, FRAME_GENERATED, "", "" };
	/* A pattern may have been made of users' data, so it stays here. */
	if (text_starts_with(text, "RegExp"))
		function->name = FRAME_REGEXP;

	const char *name = script_split_v8(text, &location);
	if (name)
		function->name = memo_text(edit->memo, name);
	if (name && location)
		set_file(edit, function, location);
	return function;
}

/* A regular expression may be left out of the map, and lie where a function used to. */
static bool is_javascript_frame(const struct sample *sample, const struct user_frame *frame)
{
	uint64_t context = ARCH_V8_POINTER_TAG, at = frame->frame_pointer + ARCH_V8_CONTEXT_OFFSET;

	if (at >= frame->stack_pointer && !frame->is_frameless)
		sample_read_stack(sample, at, &context);
	return context & ARCH_V8_POINTER_TAG;
}

static void *find_function(struct stack_edit *edit, uint64_t address)
{
	struct perf_map_entry entry;

	if (!perf_map_find(edit->instance->perf_map, address, &entry))
		return NULL;
	return memo_get(edit->memo, MEMO_FUNCTION, entry.key) ?: describe(edit, &entry);
}

static void add_frame(struct stack_edit *edit, const struct user_frame *frame, void *found)
{
	struct runtime_function *function = found;

	if (function && (!function->line || is_javascript_frame(edit->sample, frame)))
		stack_edit_add(edit, function);
	else if (perf_map_is_open(edit->instance->perf_map))
		stack_edit_add_gap(edit, GAP_UNREADABLE, MODULE_NODE, FRAME_GENERATED);
	else
		stack_edit_add_gap(edit, GAP_NO_PERF_MAP, MODULE_NODE, FRAME_NODE_WITHOUT_FLAGS);
}

static void name_frames(struct stack_edit *edit)
{
	generated_name_frames(edit,
			      &(struct generated_namer){ find_function, MEMO_FUNCTION, add_frame });
}

const struct runtime runtime_node = { .recognise = recognise,
				      .name_frames = name_frames,
				      .policy_flags = POLICY_CODE,
				      .has_perf_map = true,
				      .code_alignment = CODE_ALIGNMENT };
