/* One location for each frame, and one function for each named frame. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "profile/pprof.h"
#include "profile/pprof_tags.h"
#include "schema/pprof.pb-c.h"
#include "schema/wire.h"

struct encoder {
	const struct profile *profile;
	struct arena arena;
	struct strtab extra; /* follows the profile's strings in the output */
	Pprof__Profile out;
	struct buf message, part; /* the one being written by hand, and one inside it */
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

static void add_pair(struct encoder *encoder, struct buf *out, uint64_t tag, struct pair pair)
{
	protobuf_add_varint(&encoder->part, TAG_PAIR_FIRST, pair.first);
	protobuf_add_varint(&encoder->part, TAG_PAIR_SECOND, pair.second);
	protobuf_move_bytes(out, tag, &encoder->part);
}

static uint64_t add_function(struct encoder *encoder, const struct profile_frame *frame)
{
	Pprof__Function *function = ADD(encoder, &encoder->out, functions, function);

	function->id = encoder->out.n_functions;
	function->name = frame->name;
	function->variant = frame->variant;
	function->filename = frame->file;
	function->start_line = frame->line;
	return function->id;
}

static void write_locations(struct encoder *encoder, struct buf *out)
{
	struct buf *message = &encoder->message;
	uint64_t id = 0;

	RESERVE(encoder, &encoder->out, functions, encoder->profile->frames.count);
	LIST_EACH(frame, &encoder->profile->frames) {
		protobuf_add_varint(message, TAG_LOCATION_ID, ++id);
		protobuf_add_varint(message, TAG_LOCATION_MAPPING, frame->module);
		protobuf_add_varint(message, TAG_LOCATION_ADDRESS, frame->offset);
		if (frame->name)
			add_pair(encoder, message, TAG_LOCATION_LINE,
				 (struct pair){ add_function(encoder, frame), frame->line });
		protobuf_add_varint(message, TAG_LOCATION_FUNCTION_START, frame->function_start);
		protobuf_add_varint(message, TAG_LOCATION_FLAGS, frame->flags);
		protobuf_move_bytes(out, TAG_LOCATION, message);
	}
}

static void write_labels(struct encoder *encoder, const struct profile_group *group,
			 struct buf *out)
{
	const struct {
		const char *key;
		uint32_t text;
	} labels[] = {
		{ WIRE_LABEL_SERVICE, group->service }, { WIRE_LABEL_RELEASE, group->release },
		{ WIRE_LABEL_SOURCE, group->source },	{ WIRE_LABEL_BUILD_ID, group->build_id },
		{ WIRE_LABEL_COMMIT, group->commit },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (labels[i].text)
			add_pair(encoder, out, TAG_SAMPLE_LABEL,
				 (struct pair){ extra_string(encoder, labels[i].key),
						labels[i].text });
}

static void write_samples(struct encoder *encoder, struct buf *out)
{
	const struct profile *profile = encoder->profile;
	struct buf *labels = ARENA_NEW(&encoder->arena, struct buf, profile->groups.count);
	struct buf *message = &encoder->message, *list = &encoder->part;

	for (size_t i = 0; i < profile->groups.count; i++)
		write_labels(encoder, &profile->groups.items[i], &labels[i]);
	LIST_EACH(sample, &profile->samples) {
		const uint32_t *stack = profile_stack(profile, sample);

		for (size_t i = sample->depth; i--;)
			buf_add_uleb(list, stack[i] + 1);
		if (list->size)
			protobuf_move_bytes(message, TAG_SAMPLE_LOCATIONS, list);
		buf_add_uleb(list, sample->count);
		buf_add_uleb(list, sample->cpu_ns);
		protobuf_move_bytes(message, TAG_SAMPLE_VALUES, list);
		if (sample->group < profile->groups.count)
			buf_add(message, labels[sample->group].data, labels[sample->group].size);
		protobuf_move_bytes(out, TAG_SAMPLE, message);
	}
	for (size_t i = 0; i < profile->groups.count; i++)
		buf_clear(&labels[i]);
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
	write_samples(&encoder, out);
	write_locations(&encoder, out);
	encode_strings(&encoder);

	size_t size = pprof__profile__get_packed_size(&encoder.out);
	pprof__profile__pack(&encoder.out, buf_reserve(out, size));
	out->size += size;
	arena_clear(&encoder.arena);
	strtab_clear(&encoder.extra);
	buf_clear(&encoder.message);
	buf_clear(&encoder.part);
}
