#include "agent/runtime/generated.h"

void *generated_recall(struct stack_edit *edit, const struct generated_namer *namer,
		       uint64_t address)
{
	uint64_t key = perf_map_key_at(edit->instance->perf_map, address);
	void *found = memo_get(edit->memo, namer->kind, key);

	if (!found && (found = namer->find(edit, address)))
		memo_alias(edit->memo, namer->kind, key, found);
	return found;
}

char *generated_read_entry(struct stack_edit *edit, const struct perf_map_entry *entry, char **more)
{
	if (stack_edit_is_spent(edit))
		return NULL;
	return perf_map_read(edit->instance->perf_map, entry, more, &edit->read_bytes);
}

/* Little of the memo is in the processor's caches, so all the frames wait for memory at once. */
static void prefetch(const struct stack_edit *edit, enum memo_kind kind)
{
	const struct user_frame *frames = edit->native->frames, *end = frames + edit->native->depth;
	const struct perf_map *map = edit->instance->perf_map;

	for (const struct user_frame *frame = frames; frame < end; frame++)
		if (frame->is_generated)
			memo_prefetch(edit->memo, kind, perf_map_key_at(map, frame->address));
	for (const struct user_frame *frame = frames; frame < end; frame++)
		if (frame->is_generated)
			__builtin_prefetch(
				memo_get(edit->memo, kind, perf_map_key_at(map, frame->address)));
}

void generated_name_frames(struct stack_edit *edit, const struct generated_namer *namer)
{
	prefetch(edit, namer->kind);
	for (size_t i = 0; i < edit->native->depth; i++) {
		const struct user_frame *frame = &edit->native->frames[i];

		if (!frame->is_generated)
			stack_edit_keep(edit, frame);
		else if (i == 0) /* The leaf can be at any instruction. */
			namer->add(edit, frame, namer->find(edit, frame->address));
		else
			namer->add(edit, frame, generated_recall(edit, namer, frame->address));
	}
}
