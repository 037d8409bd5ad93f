/*
 * Everything the agent knows about the processor. Another architecture needs its block here, its
 * own versions of this folder's files, and a header like bpf/x86_64.h.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#define ARCH_ELF_MACHINE 62 /* EM_X86_64 */
/* Registers go by their DWARF numbers, which libunwind uses too. */
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
/* What a function has to preserve for its caller: rbx, rbp and r12 to r15. */
#define ARCH_PRESERVED               \
	{                            \
		3, 6, 12, 13, 14, 15 \
	}
#define ARCH_PRESERVED_COUNT 6
/* From the canonical frame address (CFA), which is the stack pointer before the call. */
#define ARCH_RETURN_ADDRESS_OFFSET (-8)
#define ARCH_FRAME_POINTER_OFFSET (-16)
/* From V8's frame pointer to a tagged pointer in a frame of JavaScript, or else to a number. */
#define ARCH_V8_CONTEXT_OFFSET (-8)
#define ARCH_V8_POINTER_TAG 1
/* From the frame pointer of HotSpot's interpreter to the method that it runs. */
#define ARCH_HOTSPOT_METHOD_OFFSET (-24)
#define ARCH_CALL_MAX_BYTES 8
#define ARCH_SIGNAL_RETURN_MAX_BYTES 9
#else
#error "The agent supports only x86-64."
#endif

struct registers {
	uint64_t values[REGISTER_COUNT];
	bool is_newborn; /* the thread has yet to return from the call that made it */
};

/* From the kernel's struct pt_regs. False if the size is wrong. */
bool arch_read_registers(const void *saved, size_t size, struct registers *out);

/* Whether these bytes end in a call instruction, as those before a return address do. */
bool arch_ends_in_call(const uint8_t code[ARCH_CALL_MAX_BYTES]);

/* Whether this is the code that a signal handler returns to. */
bool arch_is_signal_return(const uint8_t *code, size_t size);
/* Where the interrupted code's register is kept there, from the stack pointer. */
size_t arch_signal_offset(int number);

/*
 * For the instructions that a function with a frame pointer is about to run. If it has yet to build
 * its frame, or has undone it: how far above the stack pointer its return address is. Else -1.
 */
int arch_frameless_offset(const uint8_t *code, size_t size);

/* Returns how many of the size bytes at offset it could read. */
typedef size_t code_reader(void *context, uint64_t offset, void *out, size_t size);

struct rule;

/*
 * Works out the unwind rule of code that has no table, by following it from the instruction at
 * offset to a return. False if there is none to be reached. leaves_by_jump is for code that mostly
 * ends in an indirect jump, where the first one settles it.
 */
bool arch_derive_rule(code_reader *read_code, void *context, uint64_t offset, bool leaves_by_jump,
		      struct rule *out);
