#include "store/clickhouse/rows.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

#define MEMORY_BYTES (32u << 20)
/* What has been read of a file leaves memory in pieces of this size, a multiple of any page's. */
#define RELEASE_BYTES (4u << 20)

static int move_to_file(struct ch_rows *rows)
{
	AUTO_FREE char *path = xasprintf("%s/answer-XXXXXX", rows->folder);
	int err = file_make_dirs(rows->folder, 0700, NULL);

	if (err)
		return err;
	rows->fd = mkostemp(path, O_CLOEXEC);
	if (rows->fd < 0)
		return -errno;
	unlink(path);
	rows->is_in_file = true;
	rows->file_size = rows->memory.size;
	err = fd_write_all(rows->fd, rows->memory.data, rows->memory.size);
	buf_clear(&rows->memory);
	return err;
}

static ssize_t take_bytes(void *cookie, const char *data, size_t size)
{
	struct ch_rows *rows = cookie;

	if (rows->err)
		return 0;
	if (rows->is_in_file) {
		rows->err = fd_write_all(rows->fd, data, size);
		rows->file_size += size;
	} else {
		buf_add(&rows->memory, data, size);
		rows->err = rows->memory.size > MEMORY_BYTES ? move_to_file(rows) : 0;
	}
	return rows->err ? 0 : (ssize_t)size;
}

FILE *ch_rows_receive(struct ch_rows *rows, const char *folder)
{
	FILE *stream = fopencookie(rows, "w", (cookie_io_functions_t){ .write = take_bytes });

	if (!stream)
		abort();
	rows->folder = folder;
	return stream;
}

int ch_rows_finish(struct ch_rows *rows, FILE *stream)
{
	fclose(stream);
	if (rows->err)
		return rows->err;
	if (!rows->is_in_file) {
		rows->in = cursor_new(rows->memory.data, rows->memory.size);
		return 0;
	}

	void *mapped = mmap(NULL, rows->file_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_NORESERVE, rows->fd, 0);
	if (mapped == MAP_FAILED)
		return -errno;
	rows->mapped = mapped;
	rows->in = cursor_new(mapped, rows->file_size);
	return 0;
}

void ch_rows_clear(struct ch_rows *rows)
{
	if (rows->mapped)
		munmap(rows->mapped, rows->file_size);
	if (rows->is_in_file)
		close(rows->fd);
	buf_clear(&rows->memory);
	*rows = (struct ch_rows){};
}

bool ch_rows_next(struct ch_rows *rows)
{
	for (;
	     rows->mapped && (size_t)(rows->in.at - rows->mapped) - rows->released >= RELEASE_BYTES;
	     rows->released += RELEASE_BYTES)
		madvise(rows->mapped + rows->released, RELEASE_BYTES, MADV_DONTNEED);
	return cursor_left(&rows->in);
}

struct buf ch_bytes(struct ch_rows *rows)
{
	uint64_t size = cursor_uleb(&rows->in);
	const uint8_t *bytes = cursor_bytes(&rows->in, size);

	return (struct buf){ (uint8_t *)bytes, bytes ? size : 0 };
}

/* The text moves onto the last byte of its length, which makes room for its NUL. */
const char *ch_text(struct ch_rows *rows)
{
	struct buf text = ch_bytes(rows);

	if (!text.size)
		return "";
	memmove(text.data - 1, text.data, text.size);
	text.data[text.size - 1] = 0;
	return (const char *)text.data - 1;
}

struct cursor ch_array(struct ch_rows *rows)
{
	uint64_t count = cursor_uleb(&rows->in);

	return cursor_part(&rows->in, MIN(count, UINT64_MAX / 8) * 8);
}

void ch_add_bytes(struct buf *rows, const void *data, size_t size)
{
	buf_add_uleb(rows, size);
	buf_add(rows, data, size);
}

void ch_add_text(struct buf *rows, const char *text)
{
	ch_add_bytes(rows, text ?: "", strlen(text ?: ""));
}

void ch_add_columns(struct buf *rows, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buf_add_u64(rows, numbers[i]);
}

void ch_add_array(struct buf *rows, const uint64_t *numbers, size_t count)
{
	buf_add_uleb(rows, count);
	ch_add_columns(rows, numbers, count);
}
