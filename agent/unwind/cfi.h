/* Running an FDE's call frame instructions, as section 6.4 of DWARF 5 defines them. */
#pragma once

#include "agent/unwind/eh_frame.h"
#include "agent/unwind/rule.h"

/*
 * The rule at address, without function_start. False if the instructions are damaged, or hold
 * anything that it would be unsafe to hand to libunwind.
 */
bool cfi_rule_at(const struct fde *fde, uint64_t address, struct rule *out);
