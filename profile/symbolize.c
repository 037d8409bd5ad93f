#include "profile/symbolize.h"

#include <string.h>

#include "base/text.h"
#include "profile/names.h"
#include "schema/limits.h"
#include "schema/wire.h"

/* One frame of the result. */
struct step {
	uint32_t frame;
	bool is_part;
};

/* The steps that one frame of the input stands for, outermost first. */
struct expansion {
	uint32_t first, count; /* no steps until the frame is first met */
	bool lacks_symbol;
};

struct module {
	uint32_t number; /* in the result; 0 until it is needed */
	bool was_asked;
	struct address_table *table;
};

struct symbolizer {
	const struct profile *in;
	struct profile *out;
	struct table_source *source;
	struct module *modules; /* by profile_frame.module */
	struct expansion *expansions;
	LIST(struct step) steps;
	LIST(uint32_t) stack;
	struct idmap frames_by_function;
	struct name name;
	bool has_go_runtime;
};

static void symbolizer_clear(struct symbolizer *s)
{
	for (size_t i = 0; i <= s->in->modules.count; i++)
		address_table_release(s->modules[i].table);
	profile_free(s->out);
	free(s->modules);
	free(s->expansions);
	free(s->steps.items);
	free(s->stack.items);
	idmap_clear(&s->frames_by_function);
	name_clear(&s->name);
}

static uint32_t add_text(struct symbolizer *s, const char *text)
{
	return strtab_add(&s->out->strings, text);
}

static uint32_t copy_text(struct symbolizer *s, uint32_t string)
{
	return string ? add_text(s, profile_text(s->in, string)) : 0;
}

static uint32_t copy_module(struct symbolizer *s, uint32_t module)
{
	if (module && !s->modules[module].number) {
		const struct profile_module *old = &s->in->modules.items[module - 1];

		s->modules[module].number = profile_add_module(
			s->out, profile_text(s->in, old->path), profile_text(s->in, old->build_id));
	}
	return s->modules[module].number;
}

static void add_step(struct symbolizer *s, const struct profile_frame *frame, bool is_part)
{
	*LIST_ADD(&s->steps) = (struct step){ profile_add_frame(s->out, frame), is_part };
}

static void expand_name(struct symbolizer *s, const struct profile_frame *old)
{
	const char *raw = profile_text(s->in, old->name);
	bool is_go = text_ends_with(profile_text(s->in, old->file), ".go") ||
		     (s->has_go_runtime && text_starts_with(raw, "main."));
	struct name *name = &s->name;

	name_parse(name, raw, is_go);

	struct profile_frame frame = {
		.module = copy_module(s, old->module),
		.name = add_text(s, buf_text(&name->text)),
		.variant = copy_text(s, old->variant),
		.line = old->line ? old->line : name->line,
		.flags = old->flags | (name->is_kernel ? FRAME_FLAG_KERNEL : 0),
	};
	frame.file = old->file ? copy_text(s, old->file) : add_text(s, buf_text(&name->file));
	add_step(s, &frame, name->is_part);
}

static void expand_unnamed(struct symbolizer *s, const struct profile_frame *old)
{
	const struct profile_module *module = &s->in->modules.items[old->module - 1];
	AUTO_FREE char *name = name_of_unnamed(profile_text(s->in, module->path),
					       old->function_start ?: old->offset);
	struct profile_frame frame = { .module = copy_module(s, old->module),
				       .name = add_text(s, name),
				       .variant = copy_text(s, module->build_id),
				       .flags = old->flags | FRAME_FLAG_UNNAMED };

	add_step(s, &frame, false);
}

static void expand_scope(struct symbolizer *s, const struct profile_frame *old, uint32_t number)
{
	const struct address_table *table = s->modules[old->module].table;
	const struct table_scope *scope = address_table_scope(table, number);
	uint32_t flags = (old->flags & FRAME_FLAG_KERNEL) |
			 (scope->parent ? FRAME_FLAG_INLINED : 0);
	uint64_t key = (uint64_t)old->module << 34 | (uint64_t)scope->function << 2 | flags;

	if (scope->parent)
		expand_scope(s, old, scope->parent);

	uint32_t known = idmap_get(&s->frames_by_function, key);
	if (known == IDMAP_NONE) {
		const struct table_function *function = &table->functions.items[scope->function];
		struct profile_frame frame = { .module = copy_module(s, old->module),
					       .line = function->line,
					       .flags = flags };

		frame.name = add_text(s, address_table_text(table, function->name));
		frame.variant = add_text(s, address_table_text(table, function->variant));
		frame.file = add_text(s, address_table_text(table, function->file));
		known = idmap_add(&s->frames_by_function, key, profile_add_frame(s->out, &frame));
	}
	*LIST_ADD(&s->steps) = (struct step){ known, scope->is_part };
}

static uint32_t find_scope(const struct address_table *table, const struct profile_frame *frame)
{
	uint32_t scope = table ? address_table_find(table, frame->offset) : 0;

	if (scope || !table || !frame->function_start)
		return scope;
	/* Symbols of hand-written assembly often lack a size; its unwind information has one. */
	return address_table_find_outermost(table, frame->function_start);
}

static const struct expansion *expand(struct symbolizer *s, uint32_t number)
{
	const struct profile_frame *frame = &s->in->frames.items[number];
	struct expansion *expansion = &s->expansions[number];

	if (expansion->count)
		return expansion;
	expansion->first = s->steps.count;
	if (frame->name || !frame->module) {
		expand_name(s, frame);
	} else {
		uint32_t scope = find_scope(s->modules[frame->module].table, frame);

		if (scope)
			expand_scope(s, frame, scope);
		else
			expand_unnamed(s, frame);
		expansion->lacks_symbol = !scope;
	}
	expansion->count = s->steps.count - expansion->first;
	return expansion;
}

static void push_step(struct symbolizer *s, const struct step *step)
{
	if (step->is_part && s->stack.count) {
		const struct profile_frame *frames = s->out->frames.items;
		const struct profile_frame *caller = &frames[s->stack.items[s->stack.count - 1]];

		if (caller->name == frames[step->frame].name &&
		    caller->variant == frames[step->frame].variant)
			return;
	}
	*LIST_ADD(&s->stack) = step->frame;
}

/* Returns whether the leaf lacks a symbol. */
static bool copy_sample(struct symbolizer *s, const struct profile_sample *sample)
{
	const uint32_t *frames = profile_stack(s->in, sample);
	const struct expansion *expansion = NULL;

	s->stack.count = 0;
	for (size_t i = 0; i < sample->depth; i++) {
		expansion = expand(s, frames[i]);
		for (size_t j = 0; j < expansion->count; j++)
			push_step(s, &s->steps.items[expansion->first + j]);
	}

	uint32_t *stack = s->stack.items;
	size_t depth = MIN(s->stack.count, LIMIT_STACK_FRAMES);
	if (depth < s->stack.count) {
		stack += s->stack.count - depth;
		*stack = profile_add_named_frame(s->out, FRAME_TRUNCATED);
		profile_count(s->out, WIRE_COUNTER_TRUNCATED, sample->count);
	}
	profile_add_sample(s->out, sample->group, stack, depth, sample->count, sample->cpu_ns);
	return expansion && expansion->lacks_symbol;
}

static int survey_frames(struct symbolizer *s, struct error *error)
{
	LIST_EACH(frame, &s->in->frames) {
		struct module *module = &s->modules[frame->module];

		if (frame->name)
			s->has_go_runtime |= text_starts_with(profile_text(s->in, frame->name),
							      "runtime.");
		if (frame->name || !frame->module || !s->source || module->was_asked)
			continue;
		module->was_asked = true;

		const struct profile_module *file = &s->in->modules.items[frame->module - 1];
		int err = s->source->find(s->source, profile_text(s->in, file->build_id),
					  profile_text(s->in, file->path), &module->table, error);
		if (err)
			return err;
	}
	return 0;
}

/* Groups are distinct and are added in order, so they keep their numbers. */
static void copy_header(struct symbolizer *s)
{
	s->out->window_id = s->in->window_id;
	s->out->host = copy_text(s, s->in->host);
	s->out->start_ns = s->in->start_ns;
	s->out->duration_ns = s->in->duration_ns;
	s->out->period_ns = s->in->period_ns;
	LIST_EACH(old, &s->in->groups) {
		struct profile_group group = { copy_text(s, old->service),
					       copy_text(s, old->release),
					       copy_text(s, old->source),
					       copy_text(s, old->build_id),
					       copy_text(s, old->commit) };

		profile_add_group(s->out, &group);
	}
	LIST_EACH(counter, &s->in->counters)
		profile_count(s->out, profile_text(s->in, counter->name), counter->value);
}

int symbolize(const struct profile *in, struct table_source *source, struct profile **out,
	      struct error *error)
{
	AUTO_CLEAR(symbolizer)
	struct symbolizer s = {
		.in = in,
		.out = profile_new(),
		.source = source,
		.modules = xcalloc(in->modules.count + 1, sizeof(struct module)),
		.expansions = xcalloc(in->frames.count, sizeof(struct expansion)),
	};
	uint64_t unnamed = 0;
	int err = survey_frames(&s, error);

	if (err)
		return err;
	copy_header(&s);
	LIST_EACH(sample, &in->samples) {
		if (copy_sample(&s, sample))
			unnamed += sample->count;
		if (MAX(s.out->stack_frames.count, s.steps.count) > LIMIT_PROFILE_FRAMES)
			return error_set(
				error, -EFBIG,
				"the profile has over %u frames with inlined ones expanded",
				LIMIT_PROFILE_FRAMES);
	}
	if (unnamed)
		profile_count(s.out, WIRE_COUNTER_UNNAMED, unnamed);
	*out = MOVE(s.out);
	return 0;
}
