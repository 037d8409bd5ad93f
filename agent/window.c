#include "agent/window.h"

#include "schema/wire.h"

#define KERNEL_MODULE "[kernel]"
#define KEY_MODULE_SHIFT 40

void window_open(struct window *window)
{
	window->profile = profile_new();
	window->serial++;
	window->name_bytes = 0;
}

static uint32_t group_of(struct window *window, struct process *process)
{
	const struct identity *identity = &process->identity;
	struct strtab *strings = &window->profile->strings;

	if (process->window_serial == window->serial)
		return process->window_group;

	struct profile_group group = { .service = strtab_add(strings, identity->claim.service) };
	group.release = strtab_add(strings, identity->claim.release);
	group.source = strtab_add(strings, identity->source);
	group.build_id = strtab_add(strings,
				    process->executable ? process->executable->build_id : NULL);
	group.commit = strtab_add(strings, identity->claim.commit);
	process->window_serial = window->serial;
	return process->window_group = profile_add_group(window->profile, &group);
}

static uint32_t runtime_frame(struct window *window, struct runtime_function *function)
{
	struct strtab *strings = &window->profile->strings;

	if (function->window_serial == window->serial)
		return function->window_frame;

	struct profile_frame frame = {
		.module = profile_add_module(window->profile, function->module, ""),
		.line = function->line,
	};
	size_t known = strtab_count(strings);
	frame.name = strtab_add(strings, function->name);
	frame.variant = strtab_add(strings, function->variant);
	frame.file = strtab_add(strings, function->file);
	while (known < strtab_count(strings))
		window->name_bytes += strlen(strtab_get(strings, (uint32_t)known++));
	function->window_serial = window->serial;
	return function->window_frame = profile_add_frame(window->profile, &frame);
}

static uint32_t user_frame(struct window *window, const struct user_frame *frame, struct task task)
{
	if (frame->function)
		return runtime_frame(window, frame->function);
	if (!frame->mapping)
		return profile_add_named_frame(window->profile, FRAME_UNKNOWN);

	struct image *image = frame->mapping->image;
	if (image->window_serial != window->serial) {
		image->window_serial = window->serial;
		image->window_module = profile_add_module(window->profile, image->path,
							  image->build_id);
		window->on_binary(window->context, frame->mapping, task);
	}

	uint64_t key = (uint64_t)image->window_module << KEY_MODULE_SHIFT ^ frame->offset;
	uint32_t known = idmap_get(&window->user_frames, key);
	if (known != IDMAP_NONE)
		return known;

	struct profile_frame added = { frame->offset, frame->function_start, image->window_module };
	return idmap_add(&window->user_frames, key,
			 profile_add_distinct_frame(window->profile, &added));
}

static uint32_t kernel_frame(struct window *window, uint64_t address)
{
	uint32_t known = idmap_get(&window->kernel_frames, address);

	if (known != IDMAP_NONE)
		return known;

	const char *name = program_name_kernel_address(window->program, address) ?: FRAME_UNKNOWN;
	const char *space = strchrnul(name, ' ');
	struct profile_frame frame = {
		.module = profile_add_module(window->profile, *space ? space + 1 : KERNEL_MODULE,
					     ""),
		.flags = FRAME_FLAG_KERNEL,
	};
	frame.name = strtab_add_span(&window->profile->strings, name, space - name);
	return idmap_add(&window->kernel_frames, address,
			 profile_add_frame(window->profile, &frame));
}

void window_add(struct window *window, struct process *process, const struct sample *sample,
		const struct user_stack *user)
{
	uint32_t *next = window->stack;

	if (user->end != STACK_COMPLETE)
		*next++ = profile_add_named_frame(window->profile, user->end == STACK_TRUNCATED ?
									   FRAME_TRUNCATED :
									   FRAME_INCOMPLETE);
	for (size_t i = user->depth; i--;)
		*next++ = user_frame(window, &user->frames[i], task_of(&sample->header));
	/* A return address follows its call and may already belong to the next function. */
	for (size_t i = sample->kernel_depth; i--;)
		*next++ = kernel_frame(window, sample->kernel_stack[i] - (i > 0));
	if (next == window->stack)
		*next++ = profile_add_named_frame(window->profile, FRAME_UNKNOWN);
	profile_add_sample(window->profile, group_of(window, process), window->stack,
			   next - window->stack, 1, sample->header.weight_ns);
}

bool window_is_full(const struct window *window)
{
	const struct profile *profile = window->profile;

	return profile->stack_frames.count >= AGENT_WINDOW_FRAMES ||
	       window->name_bytes >= AGENT_WINDOW_NAME_BYTES ||
	       profile->frames.count + profile->samples.count >= AGENT_WINDOW_ENTRIES;
}

struct profile *window_close(struct window *window)
{
	arc4random_buf(&window->profile->window_id, sizeof(window->profile->window_id));
	idmap_clear(&window->user_frames);
	idmap_clear(&window->kernel_frames);
	return MOVE(window->profile);
}
