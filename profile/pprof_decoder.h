/* What pprof_decode.c and pprof_stacks.c share. */
#pragma once

#include "base/arena.h"
#include "profile/pprof.h"
#include "profile/pprof_tags.h"
#include "schema/pprof.pb-c.h"

/* Two bytes of input can ask for a hundred of memory, so the unpacked form has its own limit. */
#define UNPACKED_MAX_BYTES (1u << 30)
#define NO_COLUMN SIZE_MAX

/* What a location, a line or a sample counts for towards that limit. */
#define RECORD_BYTES 100

/* The frames of one location in run_frames, the innermost first. */
struct frame_run {
	uint32_t first, count;
};

struct decoder {
	const Pprof__Profile *in;
	struct profile *profile;
	struct error *error;
	struct arena arena;
	bool too_large, is_damaged, bad_reference, is_ours;
	struct cursor message;
	size_t location_count, sample_count, sample_bytes, record_count;

	uint32_t *strings; /* the input's string index -> the profile's */
	uint32_t *modules; /* by mapping; 0 until a location needs it */
	struct idmap mappings, functions;
	/*
	 * Most writers number their locations from 1. Only those after a break in that are mapped.
	 */
	size_t numbered_locations;
	struct idmap locations;
	LIST(struct frame_run) runs;
	LIST(uint32_t) run_frames;
	LIST(struct pair) lines;

	size_t count_column, time_column;
	uint64_t time_unit_ns, total_ns;
	uint32_t *stack; /* has room for LIMIT_STACK_FRAMES */
};

/* A bad index reads as "" and fails the whole profile at the end. */
static inline uint32_t string_at(struct decoder *decoder, int64_t index)
{
	if ((uint64_t)index < decoder->in->n_strings)
		return decoder->strings[index];
	decoder->bad_reference = true;
	return 0;
}

static inline const char *text_at(struct decoder *decoder, int64_t index)
{
	return profile_text(decoder->profile, string_at(decoder, index));
}

static inline bool count_record(struct decoder *decoder)
{
	decoder->too_large |= ++decoder->record_count > UNPACKED_MAX_BYTES / RECORD_BYTES;
	return !decoder->too_large;
}

void pprof_decode_locations(struct decoder *decoder);
/* After the locations, and once the columns are chosen. */
int pprof_decode_samples(struct decoder *decoder);
