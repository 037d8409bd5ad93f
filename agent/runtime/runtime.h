/*
 * What a language runtime has to provide so that its functions appear in stacks. Each is one
 * module, listed in runtimes.c. All that it reads is the sampled program's to choose.
 */
#pragma once

#include "agent/kernel/program.h"
#include "agent/runtime/known_codes.h"
#include "agent/runtime/perf_map.h"
#include "agent/unwind/unwind.h"

/* Why a sample lacks some of its runtime's names. Each has a counter. */
enum runtime_gap { GAP_NONE, GAP_UNSUPPORTED, GAP_NO_PERF_MAP, GAP_UNREADABLE, GAP_COUNT };

/* One run of a runtime. Processes that fork from it share it until they call exec. */
struct instance {
	size_t references;
	uint64_t serial;
	struct image *image; /* the runtime's own */
	int root;	     /* the process's root folder, which outlasts it; may be -1 */
	struct perf_map *perf_map;
};

/* One sample's frames, on their way from `native` to `out`. */
struct stack_edit {
	struct memo *memo;
	struct known_codes *known_codes;
	struct instance *instance;
	const struct sample *sample;
	const struct user_stack *native;
	struct user_stack *out; /* starts as native without its frames */
	enum runtime_gap gap;
	size_t read_bytes; /* of files, for names that were not known */
};

struct runtime {
	/* Whether the binary is this runtime. Leaves build->layout NULL for a version it cannot
	 * read. */
	bool (*recognise)(struct image *image, struct runtime_build *build);
	/* Tells BPF what it needs to know of a process, or guesses it for its children. May be
	 * NULL. */
	void (*prepare)(const struct runtime_build *build, struct program *program, pid_t pid,
			bool is_guess);
	void (*name_frames)(struct stack_edit *edit);
	uint32_t policy_flags;
	bool has_perf_map;
	/* The alignment of its code. Other lines of the perf map describe data, and are left out.
	 */
	uint32_t code_alignment;
};

extern const struct runtime runtime_python, runtime_node, runtime_jvm;

/* Whether the sample has had its share of time and memory. Later ones go on from there. */
static inline bool stack_edit_is_spent(const struct stack_edit *edit)
{
	return edit->read_bytes > AGENT_SAMPLE_READ_BYTES ||
	       memo_bytes(edit->memo) > 2 * AGENT_RUNTIME_NAME_BYTES;
}

/* Adds the caller of what is there. */
static inline void stack_edit_keep(struct stack_edit *edit, const struct user_frame *frame)
{
	if (edit->out->depth < AGENT_MAX_USER_FRAMES)
		edit->out->frames[edit->out->depth++] = *frame;
	else
		edit->out->end = STACK_TRUNCATED;
}

static inline void stack_edit_add(struct stack_edit *edit, struct runtime_function *function)
{
	__builtin_prefetch(&function->window_serial); /* for window_add */
	stack_edit_keep(edit, &(struct user_frame){ .function = function });
}

/* For a frame that should have a name and has none. */
static inline void stack_edit_add_gap(struct stack_edit *edit, enum runtime_gap gap,
				      const char *module, const char *marker)
{
	edit->gap = gap;
	stack_edit_add(edit, memo_marker(edit->memo, module, marker));
}
