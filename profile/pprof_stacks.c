/* Reads locations and samples in place. The library unpacks all the rest. */
#include <string.h>

#include "profile/pprof_decoder.h"
#include "schema/limits.h"
#include "schema/wire.h"

static void name_frame(struct decoder *decoder, struct pair line, struct profile_frame *frame)
{
	uint32_t at = idmap_get(&decoder->functions, line.first);

	if (at == IDMAP_NONE) {
		decoder->bad_reference |= line.first != 0;
		return;
	}
	const Pprof__Function *function = decoder->in->functions[at];
	int64_t number = function->start_line ? function->start_line : (int64_t)line.second;

	frame->name = string_at(decoder, function->name ? function->name : function->system_name);
	frame->variant = string_at(decoder, function->variant);
	frame->file = string_at(decoder, function->filename);
	frame->line = number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static struct pair read_pair(struct decoder *decoder, const struct protobuf_field *outer)
{
	struct cursor in = protobuf_content(outer);
	struct pair pair = {};

	for (struct protobuf_field field; protobuf_next(&in, &field);) {
		if (field.tag == TAG_PAIR_FIRST)
			pair.first = field.value;
		else if (field.tag == TAG_PAIR_SECOND)
			pair.second = field.value;
	}
	decoder->is_damaged |= in.failed;
	return pair;
}

static void place_in_module(struct decoder *decoder, uint64_t mapping_id,
			    struct profile_frame *frame)
{
	uint32_t at = idmap_get(&decoder->mappings, mapping_id);

	if (at == IDMAP_NONE)
		return;
	const Pprof__Mapping *mapping = decoder->in->mappings[at];
	if (!decoder->modules[at])
		decoder->modules[at] = profile_add_module(decoder->profile,
							  text_at(decoder, mapping->filename),
							  text_at(decoder, mapping->build_id));
	frame->offset += mapping->file_offset - mapping->memory_start;
	frame->module = decoder->modules[at];
}

static void add_run(struct decoder *decoder, uint64_t id, const struct profile_frame *address)
{
	uint32_t count = (uint32_t)MAX(decoder->lines.count, 1), at = (uint32_t)decoder->runs.count;
	uint32_t first = (uint32_t)decoder->run_frames.count;

	if (at == decoder->numbered_locations && id == at + 1)
		decoder->numbered_locations++;
	else
		idmap_add(&decoder->locations, id, at);
	*LIST_ADD(&decoder->runs) = (struct frame_run){ first, count };
	LIST_RESERVE(&decoder->run_frames, count);
	decoder->run_frames.count += count;
	for (uint32_t i = count; i--;) {
		struct profile_frame frame = *address;

		if (decoder->lines.count)
			name_frame(decoder, decoder->lines.items[i], &frame);
		if (frame.name)
			frame.offset = frame.function_start = 0;
		frame.flags |= i + 1 < count ? FRAME_FLAG_INLINED : 0;
		/* pprof_encode writes each address once. */
		decoder->run_frames.items[first + i] = (decoder->is_ours && !frame.name ?
								profile_add_distinct_frame :
								profile_add_frame)(decoder->profile,
										   &frame);
	}
}

static void decode_location(struct decoder *decoder, const struct protobuf_field *outer)
{
	struct cursor in = protobuf_content(outer);
	struct profile_frame address = {};
	uint64_t id = 0, mapping_id = 0;

	decoder->lines.count = 0;
	for (struct protobuf_field field; protobuf_next(&in, &field);) {
		if (field.tag == TAG_LOCATION_ID)
			id = field.value;
		else if (field.tag == TAG_LOCATION_MAPPING)
			mapping_id = field.value;
		else if (field.tag == TAG_LOCATION_ADDRESS)
			address.offset = field.value;
		else if (field.tag == TAG_LOCATION_FUNCTION_START)
			address.function_start = field.value;
		else if (field.tag == TAG_LOCATION_FLAGS)
			address.flags = (uint32_t)field.value;
		else if (field.tag == TAG_LOCATION_LINE && count_record(decoder))
			*LIST_ADD(&decoder->lines) = read_pair(decoder, &field);
	}
	decoder->is_damaged |= in.failed;
	place_in_module(decoder, mapping_id, &address);
	add_run(decoder, id, &address);
}

void pprof_decode_locations(struct decoder *decoder)
{
	const Pprof__Profile *in = decoder->in;
	struct cursor message = decoder->message;

	for (uint32_t i = 0; i < in->n_mappings; i++)
		idmap_add(&decoder->mappings, in->mappings[i]->id, i);
	for (uint32_t i = 0; i < in->n_functions; i++)
		idmap_add(&decoder->functions, in->functions[i]->id, i);
	decoder->modules = ARENA_NEW(&decoder->arena, uint32_t, in->n_mappings);
	profile_reserve(decoder->profile, decoder->location_count, decoder->sample_count);
	LIST_RESERVE(&decoder->runs, decoder->location_count);
	LIST_RESERVE(&decoder->run_frames, decoder->location_count);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.tag == TAG_LOCATION)
			decode_location(decoder, &field);
}

static void decode_label(struct decoder *decoder, struct pair label, struct profile_group *group)
{
	const char *key = text_at(decoder, (int64_t)label.first);
	const struct {
		const char *key;
		uint32_t *field;
	} labels[] = {
		{ WIRE_LABEL_SERVICE, &group->service }, { WIRE_LABEL_RELEASE, &group->release },
		{ WIRE_LABEL_SOURCE, &group->source },	 { WIRE_LABEL_BUILD_ID, &group->build_id },
		{ WIRE_LABEL_COMMIT, &group->commit },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (*key == *labels[i].key && !strcmp(key, labels[i].key))
			*labels[i].field = string_at(decoder, (int64_t)label.second);
}

/* A sample's fields. Its frames are at the end of decoder->stack, from `top` on. */
struct sample {
	struct profile_group group;
	size_t value_count, top;
	int64_t count, time;
	bool lacks_location, is_too_deep;
};

static void read_locations(struct decoder *decoder, const struct protobuf_field *outer,
			   struct sample *sample)
{
	struct cursor in = protobuf_content(outer);
	uint32_t *stack = decoder->stack;
	size_t top = sample->top;

	while (cursor_left(&in)) {
		uint64_t id = cursor_uleb(&in);
		uint32_t at = id - 1 < decoder->numbered_locations ?
				      (uint32_t)(id - 1) :
				      idmap_get(&decoder->locations, id);

		if (at == IDMAP_NONE) {
			sample->lacks_location = true;
			continue;
		}
		struct frame_run run = decoder->runs.items[at];
		if (run.count > top) {
			sample->is_too_deep = true;
			break;
		}
		for (uint32_t i = 0; i < run.count; i++)
			stack[--top] = decoder->run_frames.items[run.first + i];
	}
	sample->top = top;
	decoder->is_damaged |= in.failed;
}

static void read_values(struct decoder *decoder, const struct protobuf_field *outer,
			struct sample *sample)
{
	struct cursor in = protobuf_content(outer);

	for (; cursor_left(&in); sample->value_count++) {
		int64_t value = (int64_t)cursor_uleb(&in);

		if (sample->value_count == decoder->count_column)
			sample->count = value;
		if (sample->value_count == decoder->time_column)
			sample->time = value;
	}
	decoder->is_damaged |= in.failed;
}

static struct sample read_sample(struct decoder *decoder, const struct protobuf_field *outer)
{
	struct cursor in = protobuf_content(outer);
	struct sample sample = { .top = LIMIT_STACK_FRAMES };

	for (struct protobuf_field field; protobuf_next(&in, &field);) {
		if (field.tag == TAG_SAMPLE_LOCATIONS || field.tag == TAG_SAMPLE_LOCATION)
			read_locations(decoder, &field, &sample);
		else if (field.tag == TAG_SAMPLE_VALUES || field.tag == TAG_SAMPLE_VALUE)
			read_values(decoder, &field, &sample);
		/* Other profilers' labels are the application's own, whatever they are called. */
		else if (field.tag == TAG_SAMPLE_LABEL && decoder->is_ours)
			decode_label(decoder, read_pair(decoder, &field), &sample.group);
	}
	decoder->is_damaged |= in.failed;
	return sample;
}

static int check_stack(struct decoder *decoder, const struct sample *sample)
{
	if (sample->lacks_location)
		return error_set(decoder->error, -EBADMSG,
				 "a sample refers to a location that the profile lacks");
	if (sample->is_too_deep)
		return error_set(decoder->error, -EFBIG,
				 "a stack is deeper than the limit of %u frames",
				 LIMIT_STACK_FRAMES);
	if (decoder->profile->stack_frames.count + LIMIT_STACK_FRAMES - sample->top >
	    LIMIT_PROFILE_FRAMES)
		return error_set(decoder->error, -EFBIG,
				 "the stacks hold more than the limit of %u frames",
				 LIMIT_PROFILE_FRAMES);
	return 0;
}

static int decode_sample(struct decoder *decoder, const struct sample *sample)
{
	uint64_t period_ns = (uint64_t)MAX(decoder->profile->period_ns, 1), cpu_ns;
	bool has_time = decoder->time_column != NO_COLUMN;
	bool has_count = decoder->count_column != NO_COLUMN;

	if (sample->value_count != decoder->in->n_sample_types)
		return error_set(decoder->error, -EBADMSG, "a sample has %zu values for %zu types",
				 sample->value_count, decoder->in->n_sample_types);
	int64_t count = sample->count, amount = has_time ? sample->time : count;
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

	int err = check_stack(decoder, sample);
	if (err)
		return err;
	uint64_t samples = has_count ? (uint64_t)count : (cpu_ns + period_ns / 2) / period_ns;
	profile_add_sample(decoder->profile, profile_add_group(decoder->profile, &sample->group),
			   decoder->stack + sample->top, LIMIT_STACK_FRAMES - sample->top,
			   MIN(MAX(samples, 1), cpu_ns), cpu_ns);
	return 0;
}

int pprof_decode_samples(struct decoder *decoder)
{
	struct cursor message = decoder->message;
	int err = 0;

	/* A frame takes a byte or two. */
	LIST_RESERVE(&decoder->profile->stack_frames,
		     MIN(decoder->sample_bytes / 2, LIMIT_PROFILE_FRAMES));
	decoder->stack = xreallocarray(NULL, LIMIT_STACK_FRAMES, sizeof(*decoder->stack));
	for (struct protobuf_field field; !err && protobuf_next(&message, &field);) {
		if (field.tag != TAG_SAMPLE)
			continue;
		struct sample sample = read_sample(decoder, &field);
		err = decode_sample(decoder, &sample);
	}
	return err;
}
