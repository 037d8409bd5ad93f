/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0 */
/*
 * What the BPF program and the agent share.
 *
 * A ring record is a record_header followed by sections. A section is a section_header and `size`
 * bytes, a multiple of 8. Which sections a process gets is decided by its entry in the policy map,
 * so a new kind of runtime adds a tag and leaves the others as they are.
 */
#pragma once

#include <linux/types.h>

#define STACK_PAGE_BYTES 4096
#define KERNEL_MAX_FRAMES 127 /* the default of kernel.perf_event_max_stack */
#define CHAIN_MAX_LINKS 1024
#define CODE_BYTES 48	    /* HotSpot checks a receiver and the stack before it builds a frame */
#define PID_LIMIT (1 << 22) /* the kernel's PID_MAX_LIMIT */

#define RECORD_BYTES_BEFORE_STACK (18 << 10)
/* The first page of the copy is partial, so there is one more. */
#define RECORD_MAX_BYTES(pages) (RECORD_BYTES_BEFORE_STACK + ((pages) + 1) * STACK_PAGE_BYTES)

enum scope_kind { SCOPE_HOST, SCOPE_PIDS, SCOPE_CGROUP };

/* With the pid, this tells a program from an earlier one that had the same number. */
struct incarnation {
	__u64 start_ns;
	__u64 exec_count;
};

enum record_flag {
	RECORD_NO_POLICY = 1,	/* the process has no entry in the policy map yet */
	RECORD_STACK_CUT = 2,	/* the stack goes on beyond what was copied */
	RECORD_STACK_WHOLE = 4, /* the copy ends at the top of the thread's stack */
	RECORD_KERNEL_THREAD = 8,
	/* The registers are the old program's, and the memory and incarnation may be either's. */
	RECORD_IN_EXEC = 16,
};

struct record_header {
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u64 weight_ns;
	struct incarnation incarnation;
	__u32 pid, tid; /* in the agent's namespace */
	__u32 flags;
	__u32 unused;
};

enum section_tag {
	SECTION_KERNEL_STACK = 1, /* addresses, the leaf first */
	SECTION_REGISTERS,	  /* the user's struct pt_regs */
	SECTION_FRAME_CHAIN,	  /* chain_links, the leaf first */
	SECTION_USER_STACK,	  /* an address, then the bytes from there upwards */
	SECTION_PYTHON,		  /* see bpf/python.h */
	SECTION_CODE,		  /* CODE_BYTES of the user's next instructions */
};

struct section_header {
	__u32 tag, size;
};

/* The last link of a chain has no return address. */
struct chain_link {
	__u64 frame, return_address;
};

enum policy_flag {
	POLICY_EXCLUDE = 1,
	POLICY_FRAME_CHAIN = 2,
	/* Of a stack that is not a thread's own, copy only enough for a leaf without a frame. */
	POLICY_HEAP_STACKS = 4,
	POLICY_PYTHON = 8,
	POLICY_CODE = 16,
};

struct policy {
	struct incarnation incarnation;
	__u32 flags;
	__u32 unused;
};
