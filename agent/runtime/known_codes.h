/*
 * Python's code objects whose names BPF need not copy again, which is half of its work.
 *
 * A key (bpf/python.h) can come to stand for other code only if its own is freed, and the same
 * addresses go to code of the same shape. That happens to code that a program makes as it runs. So
 * a key is vouched for only if its code is from a source file and has kept its name for a while,
 * and every key is checked again each minute.
 */
#pragma once

#include "agent/runtime/memo.h"
#include "bpf/python.h"

struct known_codes {
	__u64 *table; /* BPF's */
	int64_t withdrawn_ns;
	bool is_paused; /* nothing is vouched for */
};

/* For a frame that came with its names, in a sample of this time. */
void known_codes_note(struct known_codes *codes, struct memo *memo, uint64_t key,
		      struct runtime_function *function, int64_t time_ns);
/* For a frame that came without. NULL if the memo has been cleared since. */
struct runtime_function *known_codes_find(const struct memo *memo, uint64_t key);

/* Withdraws every key if it is time to check them again. */
void known_codes_tend(struct known_codes *codes, int64_t time_ns);
/*
 * Withdraws every key until is_paused is reset. True once samples of this time can hold none, so
 * that clearing the memo loses no name.
 */
bool known_codes_pause(struct known_codes *codes, int64_t time_ns);
