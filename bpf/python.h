/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0 */
/* What the BPF program needs to know of CPython, and what it makes of its frames. */
#pragma once

#include <linux/types.h>

#define PYTHON_MAX_FRAMES 1024
/* A string object with its header: a name or path of over 900 ASCII characters. */
#define PYTHON_STRING_MAX_BYTES 1024

/*
 * A code object's key is a hash of its process, its address and these bytes of it, which hold its
 * sizes, its first line, the addresses of its constants and names, and from 3.12 on a serial
 * number.
 */
#define PYTHON_KEY_START 16
#define PYTHON_KEY_END 120
/* The agent puts a key at its remainder in a table of this size once it has that code's names. */
#define PYTHON_KNOWN_CODES 16384

/* Offsets that all known versions share. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_TYPE_BASIC_SIZE 32
#define PYTHON_TYPE_FLAGS 168
#define PYTHON_TYPE_IS_STRING (1ull << 28)
#define PYTHON_STRING_LENGTH 16
#define PYTHON_STRING_STATE 32
#define PYTHON_STATE_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_STATE_COMPACT 0x20
#define PYTHON_STATE_ASCII 0x40

/* How a version shows where C code called the evaluation loop, which it calls an entry. */
enum python_entries {
	PYTHON_ENTRIES_ALL,	/* each frame has a call of its own */
	PYTHON_ENTRIES_MARKED,	/* the first frame of each call has the mark */
	PYTHON_ENTRIES_ON_STACK /* each call adds a frame with the mark, which lies on its stack */
};

/* Offsets in bytes, by struct. A cframe lies on the stack of each call of the evaluation loop. */
struct python_layout {
	__u8 minor_version, entries;
	__u8 thread_id, thread_cframe;
	__u8 thread_frame; /* 0 if the current frame is in the cframe */
	__u8 cframe_frame, cframe_previous;
	__u8 frame_code, frame_previous, frame_mark, least_mark, frame_bytes;
	__u8 code_line, code_file, code_name, code_bytes;
	__u8 ascii_bytes, compact_bytes; /* the headers of the two kinds of string */
};

enum python_end { PYTHON_END_ROOT, PYTHON_END_CUT, PYTHON_END_UNREADABLE };

/* SECTION_PYTHON is this and then frames, the leaf first. */
struct python_header {
	__u64 cframe;
	__u32 minor_version, end;
};

enum python_frame_flag {
	PYTHON_FRAME_ENTRY = 1,
	PYTHON_FRAME_NO_CODE = 2,
	/* As the last frame that had any. */
	PYTHON_FRAME_SAME_CODE = 4,
	PYTHON_FRAME_SAME_FILE = 8,
	PYTHON_FRAME_KNOWN = 16, /* its key is in the table, so it has no strings */
};

/* The string objects of the name and the file follow. A size is 0 if one could not be read. */
struct python_frame {
	__u64 address;
	__u32 line; /* the function's first */
	__u32 flags;
	__u32 name_bytes, file_bytes; /* multiples of 8 */
	__u64 key;
};
