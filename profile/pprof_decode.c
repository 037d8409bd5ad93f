#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/pprof.h"
#include "schema/limits.h"
#include "schema/pprof.pb-c.h"
#include "schema/wire.h"

/* Two bytes of input can ask for a hundred of memory, so the unpacked form has its own limit. */
#define UNPACKED_MAX_BYTES (1u << 30)
#define NO_COLUMN SIZE_MAX

/* The frames of one location, the outermost first. */
struct frame_run {
	uint32_t *frames;
	size_t count;
};

struct decoder {
	const Pprof__Profile *in;
	struct profile *profile;
	struct error *error;
	struct arena arena;
	bool too_large, bad_reference, is_ours;

	uint32_t *strings; /* the input's string index -> the profile's */
	struct idmap mappings, functions, locations;
	struct frame_run *runs;

	size_t count_column, time_column;
	uint64_t time_unit_ns, total_ns;
	LIST(uint32_t) stack;
};

static void decoder_clear(struct decoder *decoder)
{
	profile_free(decoder->profile);
	arena_clear(&decoder->arena);
	idmap_clear(&decoder->mappings);
	idmap_clear(&decoder->functions);
	idmap_clear(&decoder->locations);
	free(decoder->stack.items);
}

static void *unpack_alloc(void *context, size_t size)
{
	struct decoder *decoder = context;

	decoder->too_large |= size > UNPACKED_MAX_BYTES -
					     MIN(decoder->arena.total_bytes, UNPACKED_MAX_BYTES);
	return decoder->too_large ? NULL : arena_alloc(&decoder->arena, 1, size);
}

static void unpack_free(void *context, void *memory)
{
	/* The arena is freed as a whole. */
}

/* A bad index reads as "" and fails the whole profile at the end. */
static uint32_t string_at(struct decoder *decoder, int64_t index)
{
	if ((uint64_t)index < decoder->in->n_strings)
		return decoder->strings[index];
	decoder->bad_reference = true;
	return 0;
}

static const char *text_at(struct decoder *decoder, int64_t index)
{
	return profile_text(decoder->profile, string_at(decoder, index));
}

static void decode_strings(struct decoder *decoder)
{
	decoder->strings = ARENA_NEW(&decoder->arena, uint32_t, decoder->in->n_strings);
	for (size_t i = 0; i < decoder->in->n_strings; i++) {
		const ProtobufCBinaryData *bytes = &decoder->in->strings[i];

		/* An overlong name is cut rather than refused: its samples still count. */
		decoder->strings[i] = strtab_add_span(&decoder->profile->strings,
						      (char *)bytes->data,
						      MIN(bytes->len, LIMIT_NAME_BYTES));
	}
}

static int decode_comment(struct decoder *decoder, const char *comment)
{
	struct profile *profile = decoder->profile;
	const char *equals = strchr(comment, '=');

	if (!equals)
		return 0;
	AUTO_FREE char *key = xstrndup(comment, (size_t)(equals - comment));
	const char *value = equals + 1;

	if (!strcmp(key, WIRE_COMMENT_VERSION)) {
		decoder->is_ours = true;
		if (strtoull(value, NULL, 10) > WIRE_VERSION)
			return error_set(
				decoder->error, -EPROTONOSUPPORT,
				"the profile has wire version %.20s and this stackshift reads up to %d; upgrade it",
				value, WIRE_VERSION);
	} else if (!strcmp(key, WIRE_COMMENT_WINDOW)) {
		if (hex_parse(value, &profile->window_id, sizeof(profile->window_id)))
			return error_set(decoder->error, -EBADMSG,
					 "the window id is not 32 hexadecimal digits");
	} else if (!strcmp(key, WIRE_COMMENT_HOST)) {
		profile->host = strtab_add(&profile->strings, value);
	} else if (text_starts_with(key, WIRE_COMMENT_COUNTER) &&
		   profile->counters.count < LIMIT_PROFILE_COUNTERS) {
		profile_count(profile, key + strlen(WIRE_COMMENT_COUNTER),
			      strtoull(value, NULL, 10));
	}
	return 0;
}

/* Nanoseconds in one unit of a value that measures CPU time; 0 for any other value. */
static uint64_t cpu_time_unit(struct decoder *decoder, const Pprof__ValueType *value)
{
	static const char *const types[] = {
		"cpu",	      "cpu_time",	 "cpu-time",	    "cpu-clock",
		"task-clock", "cpu-clock_event", "task-clock_event"
	};
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "nanoseconds", 1 },	       { "ns", 1 },
		{ "microseconds", NS_PER_US }, { "us", NS_PER_US },
		{ "milliseconds", NS_PER_MS }, { "ms", NS_PER_MS },
		{ "seconds", NS_PER_S },
	};

	for (size_t t = 0; value && t < ARRAY_SIZE(types); t++)
		for (size_t u = 0; u < ARRAY_SIZE(units); u++)
			if (!strcasecmp(text_at(decoder, value->type), types[t]) &&
			    !strcasecmp(text_at(decoder, value->unit), units[u].name))
				return units[u].ns;
	return 0;
}

static bool counts_samples(struct decoder *decoder, const Pprof__ValueType *value)
{
	const char *type = text_at(decoder, value->type);

	return !*type || text_starts_with(type, "sample") || text_ends_with(type, "_sample") ||
	       !strcmp(type, "cpu-samples") ||
	       (!strcmp(type, "cpu") && !cpu_time_unit(decoder, value));
}

/* Heap, lock and wall-clock profiles also count "samples"; their other types give them away. */
static const Pprof__ValueType *foreign_measure(struct decoder *decoder)
{
	const Pprof__Profile *in = decoder->in;

	for (size_t i = 0; i <= in->n_sample_types; i++) {
		const Pprof__ValueType *value = i < in->n_sample_types ? in->sample_types[i] :
									 in->period_type;

		if (value && !counts_samples(decoder, value) && !cpu_time_unit(decoder, value) &&
		    !strstr(text_at(decoder, value->type), "cycles"))
			return value;
	}
	return NULL;
}

static int choose_columns(struct decoder *decoder, int64_t fallback_period_ns)
{
	const Pprof__Profile *in = decoder->in;
	uint64_t period_ns = 0;

	decoder->count_column = decoder->time_column = NO_COLUMN;
	for (size_t i = in->n_sample_types; i--;) {
		if (cpu_time_unit(decoder, in->sample_types[i])) {
			decoder->time_column = i;
			decoder->time_unit_ns = cpu_time_unit(decoder, in->sample_types[i]);
		} else if (counts_samples(decoder, in->sample_types[i])) {
			decoder->count_column = i;
		}
	}

	const Pprof__ValueType *foreign = foreign_measure(decoder);
	if (decoder->time_column == NO_COLUMN && (foreign || decoder->count_column == NO_COLUMN))
		return error_set(decoder->error, -EMEDIUMTYPE,
				 "this is not a CPU profile: it measures '%.60s'",
				 text_at(decoder, (foreign ? foreign : in->sample_types[0])->type));
	/* Where the samples include waiting, their count says nothing about the CPU time. */
	if (foreign)
		decoder->count_column = NO_COLUMN;

	if (in->period < 0 ||
	    __builtin_mul_overflow(in->period, cpu_time_unit(decoder, in->period_type),
				   &period_ns) ||
	    period_ns > LIMIT_WINDOW_SECONDS * NS_PER_S)
		return error_set(decoder->error, -EBADMSG, "the sampling period is out of range");
	bool needs_period = decoder->time_column == NO_COLUMN || decoder->count_column == NO_COLUMN;
	decoder->profile->period_ns = period_ns || !needs_period ? (int64_t)period_ns :
								   fallback_period_ns;
	return 0;
}

static void name_frame(struct decoder *decoder, const Pprof__Line *line,
		       struct profile_frame *frame)
{
	uint32_t at = idmap_get(&decoder->functions, line->function_id);

	if (at == IDMAP_NONE) {
		decoder->bad_reference |= line->function_id != 0;
		return;
	}
	const Pprof__Function *function = decoder->in->functions[at];
	int64_t number = function->start_line ? function->start_line : line->line;

	frame->name = string_at(decoder, function->name ? function->name : function->system_name);
	frame->variant = string_at(decoder, function->variant);
	frame->file = string_at(decoder, function->filename);
	frame->line = number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static struct frame_run decode_location(struct decoder *decoder, const Pprof__Location *location)
{
	struct frame_run run = { .count = MAX(location->n_lines, 1) };
	struct profile_frame address = { .offset = location->address,
					 .function_start = location->function_start,
					 .flags = location->flags };
	uint32_t at = idmap_get(&decoder->mappings, location->mapping_id);

	if (at != IDMAP_NONE) {
		const Pprof__Mapping *mapping = decoder->in->mappings[at];

		address.offset += mapping->file_offset - mapping->memory_start;
		address.module = profile_add_module(decoder->profile,
						    text_at(decoder, mapping->filename),
						    text_at(decoder, mapping->build_id));
	}
	run.frames = ARENA_NEW(&decoder->arena, uint32_t, run.count);
	for (size_t i = 0; i < run.count; i++) {
		struct profile_frame frame = address;

		if (location->n_lines)
			name_frame(decoder, location->lines[run.count - 1 - i], &frame);
		if (frame.name)
			frame.offset = frame.function_start = 0;
		frame.flags |= i ? FRAME_FLAG_INLINED : 0;
		run.frames[i] = profile_add_frame(decoder->profile, &frame);
	}
	return run;
}

static void decode_locations(struct decoder *decoder)
{
	const Pprof__Profile *in = decoder->in;

	for (uint32_t i = 0; i < in->n_mappings; i++)
		idmap_add(&decoder->mappings, in->mappings[i]->id, i);
	for (uint32_t i = 0; i < in->n_functions; i++)
		idmap_add(&decoder->functions, in->functions[i]->id, i);
	decoder->runs = ARENA_NEW(&decoder->arena, struct frame_run, in->n_locations);
	for (uint32_t i = 0; i < in->n_locations; i++) {
		idmap_add(&decoder->locations, in->locations[i]->id, i);
		decoder->runs[i] = decode_location(decoder, in->locations[i]);
	}
}

static uint32_t decode_group(struct decoder *decoder, const Pprof__Sample *sample)
{
	struct profile_group group = {};
	const struct {
		const char *key;
		uint32_t *field;
	} labels[] = {
		{ WIRE_LABEL_SERVICE, &group.service }, { WIRE_LABEL_RELEASE, &group.release },
		{ WIRE_LABEL_SOURCE, &group.source },	{ WIRE_LABEL_BUILD_ID, &group.build_id },
		{ WIRE_LABEL_COMMIT, &group.commit },
	};

	/* Other profilers' labels are the application's own, whatever they are called. */
	for (size_t i = 0; decoder->is_ours && i < sample->n_labels; i++)
		for (size_t known = 0; known < ARRAY_SIZE(labels); known++)
			if (!strcmp(text_at(decoder, sample->labels[i]->key), labels[known].key))
				*labels[known].field = string_at(decoder, sample->labels[i]->text);
	return profile_add_group(decoder->profile, &group);
}

static int decode_stack(struct decoder *decoder, const Pprof__Sample *sample)
{
	decoder->stack.count = 0;
	for (size_t i = sample->n_location_ids; i--;) {
		uint32_t at = idmap_get(&decoder->locations, sample->location_ids[i]);

		if (at == IDMAP_NONE)
			return error_set(decoder->error, -EBADMSG,
					 "a sample refers to a location that the profile lacks");
		const struct frame_run *run = &decoder->runs[at];
		if (decoder->stack.count + run->count > LIMIT_STACK_FRAMES)
			return error_set(decoder->error, -EFBIG,
					 "a stack is deeper than the limit of %u frames",
					 LIMIT_STACK_FRAMES);
		for (size_t f = 0; f < run->count; f++)
			*LIST_ADD(&decoder->stack) = run->frames[f];
	}
	if (decoder->profile->stack_frames.count + decoder->stack.count > LIMIT_PROFILE_FRAMES)
		return error_set(decoder->error, -EFBIG,
				 "the stacks hold more than the limit of %u frames",
				 LIMIT_PROFILE_FRAMES);
	return 0;
}

static int decode_sample(struct decoder *decoder, const Pprof__Sample *sample)
{
	uint64_t period_ns = (uint64_t)MAX(decoder->profile->period_ns, 1), cpu_ns;
	bool has_time = decoder->time_column != NO_COLUMN;
	bool has_count = decoder->count_column != NO_COLUMN;

	if (sample->n_values != decoder->in->n_sample_types)
		return error_set(decoder->error, -EBADMSG, "a sample has %zu values for %zu types",
				 sample->n_values, decoder->in->n_sample_types);
	int64_t amount = sample->values[has_time ? decoder->time_column : decoder->count_column];
	int64_t count = has_count ? sample->values[decoder->count_column] : 0;
	if (amount < 0 || count < 0)
		return error_set(decoder->error, -EBADMSG,
				 "a sample is negative; is this the difference of two profiles?");
	if (__builtin_mul_overflow(amount, has_time ? decoder->time_unit_ns : period_ns, &cpu_ns) ||
	    cpu_ns > LIMIT_PROFILE_CPU_NS - decoder->total_ns)
		return error_set(
			decoder->error, -EFBIG,
			"the samples add up to more than the limit of a year on 1,000 cores");
	if (!cpu_ns)
		return 0;
	decoder->total_ns += cpu_ns;

	int err = decode_stack(decoder, sample);
	if (err)
		return err;
	uint64_t samples = has_count ? (uint64_t)count : (cpu_ns + period_ns / 2) / period_ns;
	profile_add_sample(decoder->profile, decode_group(decoder, sample), decoder->stack.items,
			   decoder->stack.count, MIN(MAX(samples, 1), cpu_ns), cpu_ns);
	return 0;
}

static int decode(struct decoder *decoder, int64_t fallback_period_ns)
{
	const Pprof__Profile *in = decoder->in;
	int err = 0;

	if (in->time_nanos < 0 || in->duration_nanos < 0)
		return error_set(decoder->error, -EBADMSG, "the time or duration is negative");
	decoder->profile->start_ns = in->time_nanos;
	decoder->profile->duration_ns = in->duration_nanos;
	decode_strings(decoder);
	for (size_t i = 0; !err && i < in->n_comments; i++)
		err = decode_comment(decoder, text_at(decoder, in->comments[i]));
	if (!err)
		err = choose_columns(decoder, fallback_period_ns);
	if (!err)
		decode_locations(decoder);
	for (size_t i = 0; !err && i < in->n_samples; i++)
		err = decode_sample(decoder, in->samples[i]);
	if (!err && decoder->bad_reference)
		return error_set(decoder->error, -EBADMSG,
				 "the profile refers to a string or function that it lacks");
	return err;
}

int pprof_decode(const void *data, size_t size, int64_t fallback_period_ns, struct profile **out,
		 struct error *error)
{
	AUTO_CLEAR(decoder) struct decoder decoder = { .profile = profile_new(), .error = error };
	ProtobufCAllocator allocator = { unpack_alloc, unpack_free, &decoder };

	decoder.in = size ? pprof__profile__unpack(&allocator, size, data) : NULL;
	if (decoder.too_large)
		return error_set(error, -EFBIG,
				 "the profile needs more than the limit of %u bytes of memory",
				 UNPACKED_MAX_BYTES);
	if (!decoder.in || !decoder.in->n_sample_types || !decoder.in->n_strings ||
	    decoder.in->strings[0].len)
		return error_set(error, -EBADMSG,
				 "this is not a pprof profile, or it is cut short");

	int err = decode(&decoder, fallback_period_ns);
	if (!err)
		*out = MOVE(decoder.profile);
	return err;
}
