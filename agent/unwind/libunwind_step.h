/* One step with libunwind: for what a simple rule cannot express, and to check those that can. */
#pragma once

#include "agent/kernel/sample.h"
#include "agent/process/mappings.h"

struct libunwind;

struct libunwind *libunwind_new(void);
void libunwind_free(struct libunwind *libunwind);

/*
 * Turns the registers of the frame at address into its caller's; the pc becomes 0 at the root.
 * The mapping's table has to have a rule there. -ERANGE if memory outside the copy is needed.
 */
int libunwind_step(struct libunwind *libunwind, const struct sample *sample,
		   const struct mapping *mapping, uint64_t address, struct registers *registers);
