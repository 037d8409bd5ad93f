/* One location for each frame, and one function for each named frame. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "profile/pprof.h"
#include "schema/pprof.pb-c.h"
#include "schema/wire.h"

struct encoder {
	const struct profile *profile;
	struct arena arena;
	struct strtab extra; /* follows the profile's strings in the output */
	Pprof__Profile out;
};

static int64_t extra_string(struct encoder *encoder, const char *text)
{
	return (int64_t)encoder->profile->strings.strings.count + strtab_add(&encoder->extra, text);
}

/* Appends a message to a repeated field that has room for it. */
static void *add_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type,
			 void *field, size_t *count)
{
	void *message = arena_alloc(&encoder->arena, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	memcpy((void **)field + (*count)++, &message, sizeof(message));
	return message;
}

#define RESERVE(encoder, parent, field, count) \
	((parent)->field = arena_alloc(&(encoder)->arena, count, sizeof(*(parent)->field)))
#define ADD(encoder, parent, field, type) \
	add_message(encoder, &pprof__##type##__descriptor, (parent)->field, &(parent)->n_##field)

static void encode_types(struct encoder *encoder)
{
	static const char *const types[][2] = { { "samples", "count" }, { "cpu", "nanoseconds" } };

	RESERVE(encoder, &encoder->out, sample_types, ARRAY_SIZE(types));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		Pprof__ValueType *type = ADD(encoder, &encoder->out, sample_types, value_type);

		type->type = extra_string(encoder, types[i][0]);
		type->unit = extra_string(encoder, types[i][1]);
		encoder->out.period_type = type;
	}
}

static void add_comment(struct encoder *encoder, const char *prefix, const char *key,
			const char *value)
{
	AUTO_FREE char *comment = xasprintf("%s%s=%s", prefix, key, value);

	encoder->out.comments[encoder->out.n_comments++] = extra_string(encoder, comment);
}

static void encode_comments(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	char text[HASH128_TEXT_SIZE];

	RESERVE(encoder, &encoder->out, comments, 3 + profile->counters.count);
	snprintf(text, sizeof(text), "%d", WIRE_VERSION);
	add_comment(encoder, "", WIRE_COMMENT_VERSION, text);
	if (memcmp(&profile->window_id, &(struct hash128){}, sizeof(profile->window_id)) != 0)
		add_comment(encoder, "", WIRE_COMMENT_WINDOW,
			    hex_format(&profile->window_id, sizeof(profile->window_id), text));
	if (profile->host)
		add_comment(encoder, "", WIRE_COMMENT_HOST, profile_text(profile, profile->host));
	LIST_EACH(counter, &profile->counters) {
		snprintf(text, sizeof(text), "%" PRIu64, counter->value);
		add_comment(encoder, WIRE_COMMENT_COUNTER, profile_text(profile, counter->name),
			    text);
	}
}

/* A mapping starts at address and offset zero, so that an address is a file offset. */
static void encode_mappings(struct encoder *encoder)
{
	RESERVE(encoder, &encoder->out, mappings, encoder->profile->modules.count);
	LIST_EACH(module, &encoder->profile->modules) {
		Pprof__Mapping *mapping = ADD(encoder, &encoder->out, mappings, mapping);

		mapping->id = encoder->out.n_mappings;
		mapping->filename = module->path;
		mapping->build_id = module->build_id;
		mapping->has_functions = true;
	}
	LIST_EACH(frame, &encoder->profile->frames) {
		if (!frame->module)
			continue;
		Pprof__Mapping *mapping = encoder->out.mappings[frame->module - 1];
		mapping->memory_limit = MAX(mapping->memory_limit, frame->offset + 1);
		mapping->has_functions &= frame->name != 0;
	}
}

static void encode_frame(struct encoder *encoder, const struct profile_frame *frame)
{
	Pprof__Location *location = ADD(encoder, &encoder->out, locations, location);

	location->id = encoder->out.n_locations;
	location->mapping_id = frame->module;
	location->address = frame->offset;
	location->function_start = frame->function_start;
	location->flags = frame->flags;
	if (!frame->name)
		return;

	Pprof__Function *function = ADD(encoder, &encoder->out, functions, function);
	function->id = encoder->out.n_functions;
	function->name = frame->name;
	function->variant = frame->variant;
	function->filename = frame->file;
	function->start_line = frame->line;

	RESERVE(encoder, location, lines, 1);
	Pprof__Line *line = ADD(encoder, location, lines, line);
	line->function_id = function->id;
	line->line = frame->line;
}

/* A sample that has only the labels, which all samples of the group then share. */
static Pprof__Sample group_template(struct encoder *encoder, const struct profile_group *group)
{
	const struct {
		const char *key;
		uint32_t text;
	} labels[] = {
		{ WIRE_LABEL_SERVICE, group->service }, { WIRE_LABEL_RELEASE, group->release },
		{ WIRE_LABEL_SOURCE, group->source },	{ WIRE_LABEL_BUILD_ID, group->build_id },
		{ WIRE_LABEL_COMMIT, group->commit },
	};
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	RESERVE(encoder, &sample, labels, ARRAY_SIZE(labels));
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (!labels[i].text)
			continue;
		Pprof__Label *label = ADD(encoder, &sample, labels, label);
		label->key = extra_string(encoder, labels[i].key);
		label->text = labels[i].text;
	}
	return sample;
}

static void encode_samples(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	Pprof__Sample *templates = ARENA_NEW(&encoder->arena, Pprof__Sample, profile->groups.count);

	for (size_t i = 0; i < profile->groups.count; i++)
		templates[i] = group_template(encoder, &profile->groups.items[i]);

	RESERVE(encoder, &encoder->out, samples, profile->samples.count);
	LIST_EACH(sample, &profile->samples) {
		Pprof__Sample *out = ADD(encoder, &encoder->out, samples, sample);
		const uint32_t *stack = profile_stack(profile, sample);

		if (sample->group < profile->groups.count)
			*out = templates[sample->group];
		RESERVE(encoder, out, location_ids, sample->depth);
		for (size_t i = sample->depth; i--;)
			out->location_ids[out->n_location_ids++] = stack[i] + 1;
		RESERVE(encoder, out, values, 2);
		out->values[out->n_values++] = (int64_t)sample->count;
		out->values[out->n_values++] = (int64_t)sample->cpu_ns;
	}
}

static void encode_strings(struct encoder *encoder)
{
	const struct strtab *tables[] = { &encoder->profile->strings, &encoder->extra };

	RESERVE(encoder, &encoder->out, strings, strtab_count(tables[0]) + strtab_count(tables[1]));
	encoder->out.strings[encoder->out.n_strings++].data = (uint8_t *)"";
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		LIST_EACH(text, &tables[i]->strings)
			encoder->out.strings[encoder->out.n_strings++] =
				(ProtobufCBinaryData){ strlen(*text), (uint8_t *)*text };
}

void pprof_encode(const struct profile *profile, struct buf *out)
{
	struct encoder encoder = { .profile = profile, .out = PPROF__PROFILE__INIT };

	encoder.out.time_nanos = profile->start_ns;
	encoder.out.duration_nanos = profile->duration_ns;
	encoder.out.period = profile->period_ns;
	encode_types(&encoder);
	encode_comments(&encoder);
	encode_mappings(&encoder);
	RESERVE(&encoder, &encoder.out, locations, profile->frames.count);
	RESERVE(&encoder, &encoder.out, functions, profile->frames.count);
	LIST_EACH(frame, &profile->frames)
		encode_frame(&encoder, frame);
	encode_samples(&encoder);
	encode_strings(&encoder);

	size_t size = pprof__profile__get_packed_size(&encoder.out);
	pprof__profile__pack(&encoder.out, buf_reserve(out, size));
	out->size += size;
	arena_clear(&encoder.arena);
	strtab_clear(&encoder.extra);
}
