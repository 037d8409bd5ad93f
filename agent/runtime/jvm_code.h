/* An entry of a JVM's perf map, taken apart. jvm/perf_map.h has the format. */
#pragma once

#include "agent/runtime/memo.h"

enum jvm_code_kind { JVM_CODE_PLAIN, JVM_CODE_INTERPRETER, JVM_CODE_METHODS };

struct jvm_part {
	struct runtime_function *function;
	const struct jvm_part *caller; /* NULL for the entry itself */
	enum jvm_code_kind kind;
};

struct jvm_stretch {
	uint32_t end, part;
};

struct jvm_code {
	struct jvm_part *parts; /* the first is the entry itself */
	struct jvm_stretch *stretches;
	uint32_t part_count, stretch_count;
};

/* From a line's name and the line after it, which it cuts up. The result belongs to the memo. */
struct jvm_code jvm_code_parse(struct memo *memo, char *name, char *more);
/* The innermost part at this distance from the start. */
struct jvm_part *jvm_code_part_at(const struct jvm_code *code, uint64_t offset);
