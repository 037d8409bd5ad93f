#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Prints the file offset of the call, a tab, and the functions that the caller says run there. */
void mark(const char *functions);
/* Keeps the call from being the last thing that its function does. */
#define MARK(functions)                  \
	do {                             \
		mark(functions);         \
		__asm__ volatile("nop"); \
	} while (0)
#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

#ifdef __cplusplus
}
#endif
