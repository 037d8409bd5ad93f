/* The bounds on the agent's memory and on what it accepts from profiled programs. */
#pragma once

#include "base/clock.h"

/* The kernel's own ceiling for a cpu-clock event is 100 kHz; a sample costs about 30 us. */
#define AGENT_MAX_HZ 10000
/* Copying this much holds a CPU in the interrupt for about 100 us. rustc's stacks fit. */
#define AGENT_MAX_STACK_BYTES (1u << 20)
/* The kernel takes no more than 2 GB. */
#define AGENT_MAX_RING_BYTES (1u << 30)
/* With --pid, a descriptor for each CPU and each thread that was there before the agent. */
#define AGENT_MAX_WATCHES 16384
/* Closed windows that wait for a slow disk. */
#define AGENT_MAX_WAITING_WINDOWS 4
/* Unsent windows when there is no --spool: hours of a small host's. */
#define AGENT_MEMORY_SPOOL_BYTES (8u << 20)
/* The collector is asked again about a binary after this long, or once its slot has been reused. */
#define AGENT_OFFER_INTERVAL_NS (900 * NS_PER_S)
#define AGENT_KNOWN_BINARIES 4096
/* 128 KiB of stack holds this many frames of 32 bytes. */
#define AGENT_MAX_USER_FRAMES 4096
/* The frames of a window's distinct stacks, 8 MB. A window that reaches it is closed early. */
#define AGENT_WINDOW_FRAMES (2u << 20)
/* Distinct addresses and distinct stacks of a window, at about 80 bytes each. Likewise. */
#define AGENT_WINDOW_ENTRIES (128u << 10)
/* Unwind rules, at 56 bytes each. A busy server's stacks go through a few thousand addresses. */
#define AGENT_MAX_RULES 65535
/* Processes whose mappings are kept. One that is dropped is read again when it is next sampled. */
#define AGENT_MAX_PROCESSES 8192
/* Executable mappings of one process. A desktop application has about 500. */
#define AGENT_MAX_MAPPINGS 8192
/* Binaries that no process maps any more and that are remembered for the next one. */
#define AGENT_MAX_IDLE_IMAGES 256
/* A descriptor keeps a deleted release on disk, so it is closed this long after its last read. */
#define AGENT_DESCRIPTOR_IDLE_NS (3 * NS_PER_S)
/* The same for one that waits for a collector which is down. */
#define AGENT_UPLOAD_WAIT_NS (300 * NS_PER_S)
#define AGENT_MAX_WAITING_BINARIES 256
/* Functions of a static binary that are indexed, at 8 bytes each. Chromium has 600,000. */
#define AGENT_MAX_INDEXED_FUNCTIONS (1u << 20)
/* One function's unwind instructions. Those of large interpreter loops take 20 KB. */
#define AGENT_MAX_FDE_BYTES (256u << 10)
/* execve takes 2 MB of arguments and environment under the usual stack limit. */
#define AGENT_MAX_ENVIRONMENT_BYTES (2u << 20)
/* A name or a path from a runtime. Java's longest generated names have a few hundred bytes. */
#define AGENT_MAX_NAME_BYTES 2048
/* The names in a window, which is closed early at this. A busy JVM's minute has about 1 MB. */
#define AGENT_WINDOW_NAME_BYTES (8u << 20)
/* Runtimes' functions that are remembered, at about 200 bytes each. They can be read again. */
#define AGENT_RUNTIME_NAME_BYTES (6u << 20)
/* A file of Python 3.10 that is read for its classes' names. The standard library's reach 250 KB.
 */
#define AGENT_MAX_SOURCE_BYTES (2 << 20)
/* Pieces of generated code in all perf maps, at 16 bytes each. javac has 20,000. */
#define AGENT_MAX_CODE_RANGES (768u << 10)
/* A longer line of a perf map is skipped. As JVM_MAP_ENTRY_MAX_BYTES. */
#define AGENT_MAX_PERF_MAP_LINE_BYTES (256u << 10)
/* Read from one perf map at a time, which takes some tens of milliseconds. */
#define AGENT_PERF_MAP_STEP_BYTES (8u << 20)
/* With more than this unread, reading starts at the last half of it. */
#define AGENT_PERF_MAP_BACKLOG_BYTES (2ull << 30)
/* Read from perf maps and source for one sample's names. A hundred frames in files of 80 KB. */
#define AGENT_SAMPLE_READ_BYTES (8u << 20)
