#include <asm/ptrace.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include "agent/arch/arch.h"

bool arch_read_registers(const void *saved, size_t size, struct registers *out)
{
	struct pt_regs regs;

	if (size != sizeof(regs))
		return false;
	memcpy(&regs, saved, size);
	*out = (struct registers){ { regs.rax, regs.rdx, regs.rcx, regs.rbx, regs.rsi, regs.rdi,
				     regs.rbp, regs.rsp, regs.r8, regs.r9, regs.r10, regs.r11,
				     regs.r12, regs.r13, regs.r14, regs.r15, regs.rip } };
	out->is_newborn = !regs.rax && (regs.orig_rax == SYS_clone || regs.orig_rax == SYS_clone3);
	return true;
}

/* The length of `ff /2` from its ModRM byte and the SIB byte that may follow it. */
static size_t indirect_call_bytes(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool absolute = mode == 0 && (has_sib ? (sib & 7) : base) == 5;

	return 2 + has_sib + (mode == 1) + 4 * (mode == 2 || absolute);
}

bool arch_ends_in_call(const uint8_t code[ARCH_CALL_MAX_BYTES])
{
	const uint8_t *end = code + ARCH_CALL_MAX_BYTES;

	if (end[-5] == 0xe8)
		return true;
	for (size_t length = 2; length <= 7; length++) {
		const uint8_t *call = end - length;

		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    indirect_call_bytes(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

/* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
bool arch_is_signal_return(const uint8_t *code, size_t size)
{
	return (size >= 9 && !memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9)) ||
	       (size >= 7 && !memcmp(code, "\xb8\x0f\0\0\0\x0f\x05", 7));
}

size_t arch_signal_offset(int number)
{
	static const int slots[REGISTER_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						   REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
						   REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						   REG_R15, REG_RIP };

	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}
