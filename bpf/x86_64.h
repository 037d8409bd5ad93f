/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0 */
/* What the BPF program knows about x86-64. */
#pragma once

#include <asm/ptrace.h>

#include "bpf/kernel.h"

/* Functions may keep data, and saved registers, this far below the stack pointer. */
#define RED_ZONE_BYTES 128

#define REGS_PC(regs) ((regs)->rip)
#define REGS_SP(regs) ((regs)->rsp)
#define REGS_FP(regs) ((regs)->rbp)
#define REGS_IN_USER_MODE(regs) ((regs)->cs & 3)

/* glibc and musl put a thread's control block right above its stack. */
#define THREAD_POINTER(task) ((task)->thread.fsbase)

/*
 * From there to the first values of pthread_setspecific. glibc has pairs of a serial number and a
 * value in place, and musl a pointer to the values.
 */
#define GLIBC_THREAD_KEYS 0x310
#define MUSL_THREAD_KEYS 0x80
#define THREAD_KEYS 32
