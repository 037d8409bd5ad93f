#include "agent/runtime/python_functions.h"

#include <unistd.h>

#include "agent/runtime/python_scopes.h"
#include "agent/runtime/script_files.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "schema/wire.h"

#define FIRST_WITH_QUALIFIED_NAMES 11
#define REPLACEMENT_CHARACTER 0xfffd

struct python_file {
	const char *path, *variant;
	/* Equal for processes whose functions in it have equal names, so that they share those. */
	uint64_t key;
};

struct characters {
	struct cursor bytes;
	size_t width;
};

static const struct python_layout *layout_of(const struct stack_edit *edit)
{
	return edit->instance->image->build.layout;
}

static bool read_string(const struct stack_edit *edit, struct cursor in, struct characters *out)
{
	cursor_seek(&in, PYTHON_STRING_LENGTH);
	uint32_t length = cursor_u32(&in);
	cursor_seek(&in, PYTHON_STRING_STATE);
	uint8_t state = cursor_u8(&in);
	cursor_seek(&in, state & PYTHON_STATE_ASCII ? layout_of(edit)->ascii_bytes :
						      layout_of(edit)->compact_bytes);
	out->width = PYTHON_STATE_WIDTH(state);
	out->bytes = cursor_part(&in, length * out->width);
	return !in.failed && (out->width == 1 || out->width == 2 || out->width == 4);
}

static uint64_t hash_characters(const struct characters *text, uint64_t owner, uint64_t line)
{
	return hash_bytes(text->bytes.at, cursor_left(&text->bytes),
			  hash_pair(owner, line << 8 | text->width));
}

static void add_character(struct buf *out, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };

	if (code < ' ' || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		code = REPLACEMENT_CHARACTER;

	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	buf_add_u8(out, (uint8_t)(leads[more] | code >> 6 * more));
	while (more--)
		buf_add_u8(out, 0x80 | (code >> 6 * more & 0x3f));
}

static char *to_utf8(struct characters text)
{
	struct buf out = {};

	while (cursor_left(&text.bytes))
		add_character(&out, (uint32_t)cursor_uint(&text.bytes, text.width));
	return buf_take_text(&out);
}

static int open_source(const struct stack_edit *edit, const char *path, struct stat *status)
{
	if (layout_of(edit)->minor_version >= FIRST_WITH_QUALIFIED_NAMES || *path != '/' ||
	    !text_ends_with(path, ".py"))
		return -ENOENT;
	return mapped_file_find_in(edit->instance->root, path, 0, status);
}

const struct python_file *python_file_find(struct stack_edit *edit, struct cursor object)
{
	struct characters text;
	struct stat status;

	if (!read_string(edit, object, &text))
		return NULL;

	uint64_t key = hash_characters(&text, edit->instance->serial, 0);
	struct python_file *file = memo_get(edit->memo, MEMO_PYTHON_FILE, key);
	if (file)
		return file;

	AUTO_FREE char *path = to_utf8(text);
	file = memo_add(edit->memo, MEMO_PYTHON_FILE, key, sizeof(*file));
	file->path = memo_text(edit->memo, path);
	file->variant = script_python_variant(edit->instance->root, file->path);
	file->key = hash_pair(hash_text(file->variant, hash_text(path, 0)),
			      layout_of(edit)->minor_version);

	AUTO_CLOSE int source = open_source(edit, path, &status);
	if (source >= 0)
		file->key = hash_bytes(&status.st_ctim, sizeof(status.st_ctim),
				       hash_pair(file->key, status.st_ino));
	return file;
}

/* Before 3.11 a code object does not know its class. NULL if the source does not tell either. */
static char *qualify(struct stack_edit *edit, const char *path, const char *name, uint32_t line)
{
	struct stat status;
	AUTO_CLOSE int found = open_source(edit, path, &status);

	if (found < 0 || status.st_size > AGENT_MAX_SOURCE_BYTES)
		return NULL;

	AUTO_CLOSE int fd = mapped_file_open(found);
	AUTO_FREE char *source = xmalloc((size_t)status.st_size + 1);
	ssize_t size = read(fd, source, (size_t)status.st_size);
	source[MAX(size, 0)] = 0;
	edit->read_bytes += (size_t)status.st_size;
	return python_qualify(source, name, line);
}

struct runtime_function *python_function_find(struct stack_edit *edit,
					      const struct python_file *file, struct cursor object,
					      uint32_t line)
{
	struct characters text;

	if (!file || !read_string(edit, object, &text) || !cursor_left(&text.bytes))
		return NULL;

	uint64_t key = hash_characters(&text, file->key, line);
	struct runtime_function *function = memo_get(edit->memo, MEMO_FUNCTION, key);
	if (function || stack_edit_is_spent(edit))
		return function;

	AUTO_FREE char *name = to_utf8(text);
	AUTO_FREE char *qualified = qualify(edit, file->path, name, line);
	function = memo_add(edit->memo, MEMO_FUNCTION, key, sizeof(*function));
	*function = (struct runtime_function){ MODULE_PYTHON,
					       memo_text(edit->memo, qualified ?: name),
					       file->variant, file->path, line };
	return function;
}
