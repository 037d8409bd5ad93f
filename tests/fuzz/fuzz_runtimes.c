/* One input as a perf map, as Python's source, as the frames that BPF copied, and as code. */
#include <fcntl.h>
#include <unistd.h>

#include "agent/runtime/python_layouts.h"
#include "agent/runtime/python_scopes.h"
#include "agent/runtime/runtimes.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#define FRAMES 8

static void add_string(struct buf *out, const char *text)
{
	uint64_t object[6] = { [PYTHON_STRING_LENGTH / 8] = strlen(text),
			       [PYTHON_STRING_STATE / 8] = 0x64 };

	memcpy(&object[5], text, strlen(text));
	buf_add(out, object, sizeof(object));
}

void fuzz_seed(void)
{
	AUTO_CLEAR(buf) struct buf frames = {};

	fuzz_add_text(
		"0 20 JS:*buy /a/node_modules/b/c.js:1:2\n20 10 RegExp:a\n30 8 JS:~ file:///a?b:1:1\n");
	fuzz_add_text("0 30 A.b\n#10:1 20:2\t0 C.d\t1 E.f\n30 10 Interpreter\n40 10 itable stub\n"
		      "50 10 methods\n#1:1\t0 G.h\n");
	fuzz_add_text("class A:\n  '''\n'''\n  @b(\n)\n  def f(): \\\n 1 # c\n");
	buf_add(&frames, &(struct python_header){ 0, 12 }, sizeof(struct python_header));
	buf_add(&frames, &(struct python_frame){ 0, 1, 0, 48, 48 }, sizeof(struct python_frame));
	add_string(&frames, "buy");
	add_string(&frames, "/a/b.py");
	buf_add(&frames, &(struct python_frame){ 40, 0, PYTHON_FRAME_ENTRY | PYTHON_FRAME_NO_CODE },
		sizeof(struct python_frame));
	buf_add(&frames, &(struct python_frame){ 0, 1, PYTHON_FRAME_KNOWN },
		sizeof(struct python_frame));
	fuzz_add(frames.data, frames.size);
}

/* The scratch file's folder, with that file as the map of process 1. */
static int open_root(const uint8_t *data, size_t size)
{
	AUTO_FREE char *folder = xasprintf("%s.root", fuzz_file(data, size));
	AUTO_FREE char *tmp = xasprintf("%s/tmp", folder), *map = xasprintf("%s/perf-1.map", tmp);

	file_make_dirs(tmp, 0700, NULL);
	AUTO_CLOSE int fd = open(map, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	fd_write_all(fd, data, size);
	return open(folder, O_PATH);
}

static void name_with(const struct runtime *runtime, const void *layout, struct instance *instance,
		      const struct sample *sample)
{
	static struct user_stack native = { FRAMES };
	static __u64 known_codes[PYTHON_KNOWN_CODES];
	struct runtimes *runtimes = runtimes_new(NULL, known_codes, false);
	struct image image = { .build = { true, runtime, layout } };
	enum runtime_gap gap;

	for (uint64_t i = 0; i < FRAMES; i++)
		native.frames[i] = (struct user_frame){ .address = (i * 16 + 0x40) % 0x80,
							.stack_pointer = i * 32,
							.frame_pointer = i * 32 + 24,
							.is_generated = true };
	instance->image = &image;

	const struct user_stack *out = runtimes_name_frames(runtimes, instance, sample, &native,
							    &gap);
	for (size_t i = 0; i < out->depth; i++) {
		const struct runtime_function *function = out->frames[i].function;

		assert(!function || (text_is_utf8(function->name, strlen(function->name)) &&
				     text_is_utf8(function->file, strlen(function->file))));
	}
	instance->image = NULL;
	runtimes_free(runtimes);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const struct sample sample = { .header.time_ns = INT64_MAX / 2,
				       .stack = data,
				       .stack_size = size,
				       .python = data,
				       .python_size = size };
	AUTO_CLOSE int root = open_root(data, size);
	AUTO_FREE char *source = xstrndup((const char *)data, size);
	struct perf_maps *maps = perf_maps_new(false);
	struct instance instance = { .root = root };

	free(python_qualify(source, "f", 4));
	free(python_qualify(source, "<lambda>", 9));
	arch_frameless_offset(data, MIN(size, CODE_BYTES));
	for (unsigned minor_version = 10; minor_version <= 12; minor_version++)
		name_with(&runtime_python, python_layout_of(minor_version), &instance, &sample);
	instance.perf_map = perf_map_new(maps, &(struct perf_map_owner){ root, 1, getuid() }, 1);
	name_with(&runtime_node, &runtime_node, &instance, &sample);
	name_with(&runtime_jvm, &runtime_jvm, &instance, &sample);
	perf_map_free(instance.perf_map);
	perf_maps_free(maps);
}
