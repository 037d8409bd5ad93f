#include "profile/naming.h"

#include <string.h>

#include "base/text.h"
#include "profile/names.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define KNOWN_FLAGS (FRAME_FLAG_KERNEL | FRAME_FLAG_INLINED | FRAME_FLAG_UNNAMED)
/* The first step belongs to no frame. It is the root of stacks that had to be cut. */
#define STEP_TRUNCATED 0

void naming_free(struct naming *naming)
{
	for (size_t i = 0; i <= naming->profile->modules.count; i++)
		address_table_release(naming->tables[i]);
	free(naming->tables);
	free(naming->steps.items);
	free(naming->first_steps);
	free(naming->own.items);
	strtab_clear(&naming->texts);
	free(naming->stack.items);
	free(naming);
}

static struct naming_step *add_own(struct naming *naming, struct function function, uint32_t module,
				   uint32_t flags)
{
	struct naming_step *step = LIST_ADD(&naming->steps);

	function.id = function_id(function.name, function.variant);
	*step = (struct naming_step){ function.id, (uint32_t)naming->own.count, module,
				      flags & KNOWN_FLAGS };
	*LIST_ADD(&naming->own) = function;
	return step;
}

static const char *module_path(const struct profile *profile, uint32_t module)
{
	return module ? profile_text(profile, profile->modules.items[module - 1].path) : "";
}

static void add_named(struct naming *naming, const struct profile_frame *frame, struct name *name,
		      bool has_go_runtime)
{
	const char *raw = profile_text(naming->profile, frame->name);
	const char *file = profile_text(naming->profile, frame->file);
	const char *module = module_path(naming->profile, frame->module);

	if (name_is_of_runtime(module))
		name_parse_runtime(name, raw, module);
	else
		name_parse(name, raw,
			   text_ends_with(file, ".go") ||
				   (has_go_runtime && text_starts_with(raw, "main.")));

	const char *text = buf_text(&name->text);
	struct function function = {
		.name = strcmp(text, raw) != 0 ? strtab_keep(&naming->texts, text) : raw,
		.variant = profile_text(naming->profile, frame->variant),
		.file = *file ? file : strtab_keep(&naming->texts, buf_text(&name->file)),
		.line = frame->line ? frame->line : name->line,
	};
	uint32_t flags = frame->flags | (name->is_kernel ? FRAME_FLAG_KERNEL : 0);

	add_own(naming, function, frame->module, flags)->is_part = name->is_part;
}

static void add_unnamed(struct naming *naming, const struct profile_frame *frame)
{
	const struct profile *profile = naming->profile;
	const struct profile_module *module = &profile->modules.items[frame->module - 1];
	AUTO_FREE char *name = name_of_unnamed(profile_text(profile, module->path),
					       frame->function_start ?: frame->offset);
	struct function function = { .name = strtab_keep(&naming->texts, name),
				     .variant = profile_text(profile, module->build_id),
				     .file = "" };

	add_own(naming, function, frame->module, frame->flags | FRAME_FLAG_UNNAMED)->lacks_symbol =
		true;
}

static void add_scope(struct naming *naming, const struct profile_frame *frame, uint32_t number)
{
	struct address_table *table = naming->tables[frame->module];
	const struct table_scope *scope = address_table_scope(table, number);

	if (scope->parent)
		add_scope(naming, frame, scope->parent);
	*LIST_ADD(&naming->steps) = (struct naming_step){
		address_table_function_id(table, scope->function),
		scope->function,
		frame->module,
		(frame->flags & FRAME_FLAG_KERNEL) | (scope->parent ? FRAME_FLAG_INLINED : 0),
		.is_in_table = true,
		.is_part = scope->is_part,
	};
}

/* The scope of each frame, or 0. Each table is asked for all of its addresses at once. */
static uint32_t *find_scopes(const struct naming *naming)
{
	const struct profile_frame *frames = naming->profile->frames.items;
	size_t count = naming->profile->frames.count, modules = naming->profile->modules.count;
	AUTO_FREE uint32_t *ends = xcalloc(modules + 2, sizeof(*ends));
	AUTO_FREE uint64_t *offsets = xreallocarray(NULL, count, sizeof(*offsets));
	AUTO_FREE uint32_t *found = xcalloc(count, sizeof(*found));
	uint32_t *scopes = xreallocarray(NULL, count, sizeof(*scopes));

	for (size_t i = 0; i < count; i++)
		ends[frames[i].module + 1]++;
	for (size_t module = 1; module <= modules; module++)
		ends[module] += ends[module - 1];
	/* Until the searches are done, scopes holds each frame's place among the offsets. */
	for (size_t i = 0; i < count; i++)
		offsets[scopes[i] = ends[frames[i].module]++] = frames[i].offset;
	for (size_t module = 1; module <= modules; module++)
		if (naming->tables[module])
			address_table_find_many(naming->tables[module], offsets + ends[module - 1],
						ends[module] - ends[module - 1],
						found + ends[module - 1]);
	for (size_t i = 0; i < count; i++) {
		const struct address_table *table = frames[i].name ?
							    NULL :
							    naming->tables[frames[i].module];

		scopes[i] = table ? found[scopes[i]] : 0;
		/* Symbols of hand-written assembly often lack a size; its unwind table has one. */
		if (table && !scopes[i] && frames[i].function_start)
			scopes[i] = address_table_find_outermost(table, frames[i].function_start);
	}
	return scopes;
}

static int find_tables(struct naming *naming, struct table_source *source, struct error *error)
{
	const struct profile *profile = naming->profile;
	AUTO_FREE bool *was_asked = xcalloc(profile->modules.count + 1, sizeof(bool));

	LIST_EACH(frame, &profile->frames) {
		if (frame->name || !frame->module || was_asked[frame->module])
			continue;
		was_asked[frame->module] = true;

		const struct profile_module *file = &profile->modules.items[frame->module - 1];
		int err = source->find(source, profile_text(profile, file->build_id),
				       profile_text(profile, file->path),
				       &naming->tables[frame->module], error);
		if (err)
			return err;
	}
	return 0;
}

/* Returns the most steps that any frame has, or SIZE_MAX past the limit. */
static size_t add_steps(struct naming *naming)
{
	const struct profile *profile = naming->profile;
	const struct profile_frame *frames = profile->frames.items;
	AUTO_FREE uint32_t *scopes = find_scopes(naming);
	AUTO_CLEAR(name) struct name name = {};
	bool has_go_runtime = false;
	size_t most = 0;

	LIST_EACH(frame, &profile->frames)
		has_go_runtime |= frame->name &&
				  text_starts_with(profile_text(profile, frame->name), "runtime.");
	for (size_t i = 0; i < profile->frames.count; i++) {
		if (scopes[i])
			add_scope(naming, &frames[i], scopes[i]);
		else if (frames[i].name || !frames[i].module)
			add_named(naming, &frames[i], &name, has_go_runtime);
		else
			add_unnamed(naming, &frames[i]);
		if (naming->steps.count > LIMIT_PROFILE_FRAMES)
			return SIZE_MAX;
		naming->first_steps[i + 1] = (uint32_t)naming->steps.count;
		most = MAX(most, naming->steps.count - naming->first_steps[i]);
	}
	return most;
}

static bool is_too_large(const struct naming *naming, size_t most_steps)
{
	uint64_t total = 0;

	if (most_steps == SIZE_MAX)
		return true;
	if (most_steps * naming->profile->stack_frames.count <= LIMIT_PROFILE_FRAMES)
		return false;
	LIST_EACH(frame, &naming->profile->stack_frames)
		total += naming->first_steps[*frame + 1] - naming->first_steps[*frame];
	return total > LIMIT_PROFILE_FRAMES;
}

int naming_new(const struct profile *profile, struct table_source *source, struct naming **out,
	       struct error *error)
{
	AUTO(naming) struct naming *naming = xcalloc(1, sizeof(*naming));

	naming->profile = profile;
	naming->tables = xcalloc(profile->modules.count + 1, sizeof(*naming->tables));
	naming->first_steps = xcalloc(profile->frames.count + 1, sizeof(*naming->first_steps));
	LIST_RESERVE(&naming->steps, profile->frames.count + 1);
	add_own(naming, (struct function){ .name = FRAME_TRUNCATED, "", "" }, 0, 0);
	naming->first_steps[0] = STEP_TRUNCATED + 1;

	int err = source ? find_tables(naming, source, error) : 0;
	if (err)
		return err;
	if (is_too_large(naming, add_steps(naming)))
		return error_set(error, -EFBIG,
				 "the profile has over %u frames with inlined ones expanded",
				 LIMIT_PROFILE_FRAMES);
	*out = MOVE(naming);
	return 0;
}

static struct function table_function(const struct address_table *table, uint32_t number)
{
	const struct table_function *function = &table->functions.items[number];

	return (struct function){ .name = address_table_text(table, function->name),
				  .variant = address_table_text(table, function->variant),
				  .file = address_table_text(table, function->file),
				  .line = function->line };
}

struct function naming_function(const struct naming *naming, const struct naming_step *step)
{
	const struct profile *profile = naming->profile;
	struct function function = step->is_in_table ? table_function(naming->tables[step->module],
								      step->number) :
						       naming->own.items[step->number];
	const char *path = module_path(profile, step->module);
	const char *slash = strrchr(path, '/');

	function.id = step->function;
	function.module = slash ? slash + 1 : path;
	function.flags = step->flags & ~FRAME_FLAG_INLINED;
	return function;
}

const struct naming_step *naming_stack(struct naming *naming, const struct profile_sample *sample,
				       size_t *depth)
{
	const uint32_t *frames = profile_stack(naming->profile, sample);
	const struct naming_step *steps = naming->steps.items;
	bool lacks_symbol = false;
	size_t count = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		uint32_t first = naming->first_steps[frames[i]];
		uint32_t end = naming->first_steps[frames[i] + 1];

		LIST_RESERVE(&naming->stack, count + end - first);
		struct naming_step *stack = naming->stack.items;
		for (const struct naming_step *step = steps + first; step < steps + end; step++)
			if (!step->is_part || !count || stack[count - 1].function != step->function)
				stack[count++] = *step;
		lacks_symbol = steps[first].lacks_symbol;
	}
	naming->unnamed += lacks_symbol ? sample->count : 0;
	*depth = MIN(count, LIMIT_STACK_FRAMES);
	if (*depth == count)
		return naming->stack.items;
	naming->truncated += sample->count;
	naming->stack.items[count - *depth] = steps[STEP_TRUNCATED];
	return naming->stack.items + count - *depth;
}
