/*
 * The fields of schema/pprof.proto that are read and written by hand. A window has some ten
 * thousand locations and samples, which through protobuf-c took half of a collector's time.
 */
#pragma once

#include "profile/protobuf.h"

enum {
	TAG_SAMPLE = PROTOBUF_TAG(2, BYTES),
	TAG_LOCATION = PROTOBUF_TAG(4, BYTES),

	TAG_SAMPLE_LOCATION = PROTOBUF_TAG(1, VARINT),
	TAG_SAMPLE_LOCATIONS = PROTOBUF_TAG(1, BYTES),
	TAG_SAMPLE_VALUE = PROTOBUF_TAG(2, VARINT),
	TAG_SAMPLE_VALUES = PROTOBUF_TAG(2, BYTES),
	TAG_SAMPLE_LABEL = PROTOBUF_TAG(3, BYTES),

	TAG_LOCATION_ID = PROTOBUF_TAG(1, VARINT),
	TAG_LOCATION_MAPPING = PROTOBUF_TAG(2, VARINT),
	TAG_LOCATION_ADDRESS = PROTOBUF_TAG(3, VARINT),
	TAG_LOCATION_LINE = PROTOBUF_TAG(4, BYTES),
	TAG_LOCATION_FUNCTION_START = PROTOBUF_TAG(1000, VARINT),
	TAG_LOCATION_FLAGS = PROTOBUF_TAG(1001, VARINT),

	TAG_PAIR_FIRST = PROTOBUF_TAG(1, VARINT),
	TAG_PAIR_SECOND = PROTOBUF_TAG(2, VARINT),
};

/* A Line is a function and a line, and a Label a key and a text. */
struct pair {
	uint64_t first, second;
};
