/* How to get from one instruction's registers to its caller's. */
#pragma once

#include "agent/arch/arch.h"

enum rule_kind {
	RULE_NONE,
	RULE_SIMPLE,  /* from the table: the fields below say it all */
	RULE_DERIVED, /* the same from reading the code, so the result needs checking */
	RULE_COMPLEX, /* the table has expressions or moves registers about: for libunwind */
	RULE_SIGNAL,  /* no table, but the code ends a signal: the kernel saved every register */
	RULE_ROOT,    /* the table says that there is no caller */
	RULE_GO_ROOT, /* Go's table says so */
};

struct rule {
	uint8_t kind;
	uint8_t cfa_register;
	bool is_signal_frame; /* the caller was interrupted; its address does not follow a call */
	bool is_return_site;  /* a call ends here, or a signal handler returns here */
	int32_t cfa_offset;
	/* Where each of ARCH_PRESERVED is kept, from the CFA; 0 if it is still in its register. */
	int16_t saved[ARCH_PRESERVED_COUNT];
	uint64_t function_start; /* a file offset; 0 if unknown */
};
