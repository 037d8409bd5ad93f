/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0 */
/* The record that a CPU is putting together. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/records.h"

#define SECTION_BYTES(payload) (sizeof(struct section_header) + (payload))

/* Keeps the compiler from moving a bounds check to a copy that the verifier does not follow. */
#define PIN(value) asm volatile("" : "+r"(value))

const volatile __u64 stack_pages;

struct draft {
	struct record_header header;
	__u8 sections[];
};

/* Indexed by CPU: the values of a per-CPU map cannot be large enough. The agent sets their size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct draft));
} drafts SEC(".maps");

static __always_inline struct draft *own_draft(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&drafts, &cpu);
}

/* Returns where the next section starts. */
static __always_inline __u64 end_section(struct draft *draft, __u64 at, __u32 tag, __u64 size)
{
	*(struct section_header *)((void *)draft + at) = (struct section_header){ tag, size };
	return at + SECTION_BYTES(size);
}
