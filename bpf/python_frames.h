/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0 */
/*
 * Copies the running thread's Python frames, which will have changed by the time the agent looks.
 * Names are copied too, unless the agent has said that it knows them, so it does not matter that
 * the process ends. No address of the interpreter is needed: objects are recognised by their
 * contents. The frames take whatever room the copy of the stack has left in the record.
 *
 * The functions are global so that the verifier walks each only once. Each checks reads_python,
 * since kernels before 6.8 verify a global function even if nothing calls it.
 */
#pragma once

#include "bpf/draft.h"
#include "bpf/python.h"
#include "bpf/x86_64.h"

/* The last place for a frame: itself, its strings, and slack for offsets of one byte. */
#define PYTHON_FRAME_AT_MOST (RECORD_MAX_BYTES(stack_pages) - 3 * PYTHON_STRING_MAX_BYTES)
/* A first read of this much gets most strings whole. */
#define STRING_GUESS_BYTES 128
#define STRING_MIN_BYTES 40
/* From 3.11 on most frames lie just above their callers', and this much holds about eight. */
#define RUN_BYTES 1280

#define FIELD(type, object, offset) (*(type *)((void *)(object) + (offset)))

const volatile bool reads_python;

__u64 known_codes[PYTHON_KNOWN_CODES];

/* By pid. An entry may be another program's, which costs a few reads and no more. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u32);
	__type(value, struct python_layout);
} pythons SEC(".maps");

struct python_run {
	__u8 bytes[RUN_BYTES + 256 + 8]; /* with slack for a field at an offset of one byte */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_run);
} python_runs SEC(".maps");

struct python_walk {
	__u64 at, frame; /* the next of each */
	__u64 last_frame;
	__u64 run_start, run_last; /* the addresses that a frame in the copied run can have */
	__u64 process;
	__u64 last_code, last_file;
	__u64 code_type, string_type; /* once they have been checked */
	struct python_layout layout;
};

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline bool is_string(struct python_walk *walk, const void *object)
{
	__u64 type = FIELD(__u64, object, PYTHON_OBJECT_TYPE);

	if (type != walk->string_type &&
	    !(read_word(type + PYTHON_TYPE_FLAGS) & PYTHON_TYPE_IS_STRING))
		return false;
	walk->string_type = type;
	return type && FIELD(__u8, object, PYTHON_STRING_STATE) & PYTHON_STATE_COMPACT;
}

static __always_inline bool is_code(struct python_walk *walk, const void *object)
{
	__u64 type = FIELD(__u64, object, PYTHON_OBJECT_TYPE);

	if (type != walk->code_type &&
	    read_word(type + PYTHON_TYPE_BASIC_SIZE) != walk->layout.code_bytes)
		return false;
	walk->code_type = type;
	return type;
}

/* Returns the bytes that it takes, or 0. */
__noinline int add_python_string(struct python_walk *walk, __u64 address)
{
	struct draft *draft = own_draft();

	if (!reads_python || !draft || !walk)
		return 0;

	__u64 at = walk->at, got = STACK_PAGE_BYTES - address % STACK_PAGE_BYTES;
	got = got < STRING_MIN_BYTES ? STRING_MIN_BYTES : got;
	got = got > STRING_GUESS_BYTES ? STRING_GUESS_BYTES : got;
	PIN(got);
	PIN(at);
	if (got > STRING_GUESS_BYTES ||
	    at > RECORD_MAX_BYTES(stack_pages) - PYTHON_STRING_MAX_BYTES)
		return 0;
	void *object = (void *)draft + at;
	if (bpf_probe_read_user(object, got, (void *)address) || !is_string(walk, object))
		return 0;

	__u8 state = FIELD(__u8, object, PYTHON_STRING_STATE);
	__u64 size = FIELD(__u64, object, PYTHON_STRING_LENGTH) * PYTHON_STATE_WIDTH(state) +
		     (state & PYTHON_STATE_ASCII ? walk->layout.ascii_bytes :
						   walk->layout.compact_bytes);
	bool is_whole = size <= got;
	PIN(size);
	if (size > PYTHON_STRING_MAX_BYTES ||
	    (!is_whole && bpf_probe_read_user(object, size, (void *)address)))
		return 0;
	size = (size + 7) & ~7ull;
	walk->at = at + size;
	return size;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Never 0, which is a free place in the table. */
static __always_inline __u64 key_of(const struct python_walk *walk, __u64 code, const void *object)
{
	__u64 key = mix(mix(walk->process, code), FIELD(__u64, object, walk->layout.code_name));

#pragma unroll
	for (int at = PYTHON_KEY_START; at < PYTHON_KEY_END; at += 8)
		key = mix(key, FIELD(__u64, object, at));
	return key | 1ull << 63;
}

/* Reads the code object to where its strings then go. */
static __always_inline bool add_python_code(struct python_walk *walk, struct python_frame *frame,
					    __u64 code)
{
	const struct python_layout *layout = &walk->layout;
	void *object = frame + 1;

	if (bpf_probe_read_user(object, layout->code_name + 8, (void *)code) ||
	    !is_code(walk, object))
		return false;

	__u64 file = FIELD(__u64, object, layout->code_file), key = key_of(walk, code, object);
	frame->line = FIELD(__u32, object, layout->code_line);
	frame->key = key;
	walk->last_code = code;
	if (known_codes[key % PYTHON_KNOWN_CODES] == key) {
		frame->flags |= PYTHON_FRAME_KNOWN;
		return true;
	}
	frame->name_bytes = add_python_string(walk, FIELD(__u64, object, layout->code_name));
	if (file == walk->last_file)
		frame->flags |= PYTHON_FRAME_SAME_FILE;
	else
		frame->file_bytes = add_python_string(walk, file);
	walk->last_file = file;
	return true;
}

/* A read costs more than its bytes, so neighbours come along. NULL if it cannot be read. */
static __always_inline void *read_python_frame(struct python_walk *walk, void *room)
{
	struct python_run *run = bpf_map_lookup_elem(&python_runs, &(__u32){ 0 });
	__u64 address = walk->frame, size = walk->layout.frame_bytes;
	bool is_copied = address >= walk->run_start && address <= walk->run_last;

	if (!run || (!is_copied && walk->last_frame - address > RUN_BYTES))
		return bpf_probe_read_user(room, size, (void *)address) ? NULL : room;

	__u64 below = is_copied ? address - walk->run_start : address % STACK_PAGE_BYTES;
	PIN(below);
	if (below > RUN_BYTES)
		below = RUN_BYTES;
	if (!is_copied) {
		if (bpf_probe_read_user(run, below + size, (void *)(address - below)))
			return NULL;
		walk->run_start = address - below;
		walk->run_last = address;
	}
	return run->bytes + below;
}

/* Returns a python_end, or -1 to go on. */
__noinline int add_python_frame(struct python_walk *walk)
{
	struct draft *draft = own_draft();

	if (!reads_python || !draft || !walk || !walk->frame)
		return PYTHON_END_ROOT;

	__u64 at = walk->at;
	PIN(at);
	if (at > PYTHON_FRAME_AT_MOST)
		return PYTHON_END_CUT;
	const struct python_layout *layout = &walk->layout;
	struct python_frame *frame = (void *)draft + at;
	void *object = read_python_frame(walk, frame + 1);
	if (!object)
		return PYTHON_END_UNREADABLE;

	/* From 3.14 on, the low bits of a reference are tags. */
	__u64 code = FIELD(__u64, object, layout->frame_code) & ~7ull;
	bool is_entry = FIELD(__u8, object, layout->frame_mark) >= layout->least_mark;
	*frame = (struct python_frame){ walk->frame, .flags = is_entry ? PYTHON_FRAME_ENTRY : 0 };
	walk->last_frame = walk->frame;
	walk->frame = FIELD(__u64, object, layout->frame_previous);
	walk->at = at + sizeof(*frame);
	if (is_entry && layout->entries == PYTHON_ENTRIES_ON_STACK) {
		frame->flags |= PYTHON_FRAME_NO_CODE;
	} else if (code && code == walk->last_code) {
		frame->flags |= PYTHON_FRAME_SAME_CODE;
	} else if (!add_python_code(walk, frame, code)) {
		walk->at = at;
		return PYTHON_END_UNREADABLE;
	}
	return -1;
}

/*
 * CPython keeps a thread's state under a key of pthread_setspecific, and the state names its
 * thread. Trying each key spares knowing where the interpreter keeps that key, which varies.
 */
static __always_inline __u64 search_keys(__u64 *scratch, __u64 table, __u64 stride, __u64 self,
					 __u64 thread_id)
{
	if (bpf_probe_read_user(scratch, THREAD_KEYS * stride * 8, (void *)table))
		return 0;
	for (__u64 key = 0; key < THREAD_KEYS; key++) {
		__u64 value = scratch[key * stride + stride - 1];

		if (value && read_word(value + thread_id) == self)
			return value;
	}
	return 0;
}

/* Sets walk->frame to the thread's state, or 0. */
__noinline int find_python_thread(struct python_walk *walk, __u64 self)
{
	struct draft *draft = own_draft();

	if (!reads_python || !draft || !walk)
		return 0;

	__u64 at = walk->at, id = walk->layout.thread_id;
	PIN(at);
	if (at > PYTHON_FRAME_AT_MOST)
		return 0;
	__u64 *scratch = (void *)draft + at;
	walk->frame = search_keys(scratch, self + GLIBC_THREAD_KEYS, 2, self, id) ?:
			      search_keys(scratch, read_word(self + MUSL_THREAD_KEYS), 1, self, id);
	return 0;
}

/* self is the thread pointer. A process that has just been forked goes by its parent. */
__noinline int add_python_frames(__u64 at, __u32 pid, __u32 parent, __u64 self)
{
	struct draft *draft = own_draft();

	if (!reads_python || !draft || at > PYTHON_FRAME_AT_MOST)
		return at;

	const struct python_layout *layout = bpf_map_lookup_elem(&pythons, &pid);
	if (!layout && parent)
		layout = bpf_map_lookup_elem(&pythons, &parent);
	if (!layout || !self)
		return at;

	struct python_walk walk;
	__builtin_memset(&walk, 0, sizeof(walk));
	walk.at = at + SECTION_BYTES(sizeof(struct python_header));
	walk.layout = *layout;
	walk.process = mix(mix(draft->header.incarnation.start_ns, pid),
			   draft->header.incarnation.exec_count);
	find_python_thread(&walk, self);
	if (!walk.frame)
		return at;

	struct python_header *header = (void *)draft + at + SECTION_BYTES(0);
	header->minor_version = layout->minor_version;
	header->cframe = layout->thread_cframe ? read_word(walk.frame + layout->thread_cframe) : 0;
	walk.frame = read_word(layout->thread_frame ? walk.frame + layout->thread_frame :
						      header->cframe + layout->cframe_frame);
	int end = -1;
	for (int count = 0; end < 0 && count < PYTHON_MAX_FRAMES; count++)
		end = add_python_frame(&walk);
	header->end = end < 0 ? PYTHON_END_CUT : end;
	return end_section(draft, at, SECTION_PYTHON, walk.at - at - SECTION_BYTES(0));
}
