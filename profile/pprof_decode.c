#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/pprof_decoder.h"
#include "schema/limits.h"
#include "schema/wire.h"

static void decoder_clear(struct decoder *decoder)
{
	profile_free(decoder->profile);
	arena_clear(&decoder->arena);
	idmap_clear(&decoder->mappings);
	idmap_clear(&decoder->functions);
	idmap_clear(&decoder->locations);
	free(decoder->runs.items);
	free(decoder->run_frames.items);
	free(decoder->lines.items);
	free(decoder->stack);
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
		pprof_decode_locations(decoder);
	if (!err)
		err = pprof_decode_samples(decoder);
	if (!err && decoder->bad_reference)
		return error_set(decoder->error, -EBADMSG,
				 "the profile refers to a string or function that it lacks");
	return err;
}

/* Unpacks all but the locations and samples, which it counts. */
static void unpack(struct decoder *decoder)
{
	ProtobufCAllocator allocator = { unpack_alloc, unpack_free, decoder };
	AUTO_CLEAR(buf) struct buf rest = {};
	struct cursor in = decoder->message;
	const uint8_t *start = in.at;

	for (struct protobuf_field field; protobuf_next(&in, &field); start = in.at) {
		if (field.tag != TAG_LOCATION && field.tag != TAG_SAMPLE)
			buf_add(&rest, start, (size_t)(in.at - start));
		else if (count_record(decoder))
			++*(field.tag == TAG_SAMPLE ? &decoder->sample_count :
						      &decoder->location_count);
		decoder->sample_bytes += field.tag == TAG_SAMPLE ? field.size : 0;
	}
	if (rest.size && !in.failed && !decoder->too_large)
		decoder->in = pprof__profile__unpack(&allocator, rest.size, rest.data);
	decoder->is_damaged = !decoder->in || !decoder->in->n_sample_types ||
			      !decoder->in->n_strings || decoder->in->strings[0].len;
}

int pprof_decode(const void *data, size_t size, int64_t fallback_period_ns, struct profile **out,
		 struct error *error)
{
	AUTO_CLEAR(decoder)
	struct decoder decoder = { .profile = profile_new(),
				   .error = error,
				   .message = cursor_new(data, size) };

	unpack(&decoder);

	int err = decoder.is_damaged ? 0 : decode(&decoder, fallback_period_ns);
	if (decoder.too_large)
		return error_set(error, -EFBIG,
				 "the profile needs more than the limit of %u bytes of memory",
				 UNPACKED_MAX_BYTES);
	if (decoder.is_damaged)
		return error_set(error, -EBADMSG,
				 "this is not a pprof profile, or it is cut short");
	if (!err)
		*out = MOVE(decoder.profile);
	return err;
}
