/* Numbers passed to thrift_get*() are the field ids of parquet.thrift's PageHeader. */
#include "base/rows/parquet_pages.h"

#include <unistd.h>
#include <zlib.h>

#include "base/compress.h"
#include "base/rows/reader.h"
#include "base/rows/thrift_tree.h"

/* A header is a few dozen bytes, unless it quotes the page's least and greatest text. */
#define USUAL_HEADER_BYTES 256u
#define MAX_HEADER_BYTES (16u << 20)
/* At best, three bytes stand for 64. */
#define MAX_SNAPPY_RATIO 22

void page_reader_clear(struct page_reader *reader)
{
	buf_clear(&reader->stored);
	buf_clear(&reader->plain);
}

int parquet_read_at(int fd, uint64_t offset, size_t size, struct buf *out, struct error *error)
{
	out->size = 0;
	buf_reserve(out, size + 1);
	while (out->size < size) {
		ssize_t got = pread(fd, out->data + out->size, size - out->size,
				    (off_t)(offset + out->size));

		if (got <= 0)
			return got ? error_from_errno(error, "cannot read it") :
				     PARQUET_DAMAGED(error);
		out->size += (size_t)got;
	}
	return 0;
}

/* Its length is not stated, so more is read until it parses. */
static int read_header(struct page_reader *reader, struct arena *arena,
		       const struct thrift_node **out, struct error *error)
{
	for (size_t size = USUAL_HEADER_BYTES; size <= MAX_HEADER_BYTES; size *= 16) {
		int err = parquet_read_at(reader->fd, reader->offset,
					  MIN(size, reader->end - reader->offset), &reader->stored,
					  error);
		if (err)
			return err;

		struct cursor in = cursor_new(reader->stored.data, reader->stored.size);
		*out = thrift_read(&in, arena);
		if (*out) {
			reader->offset += cursor_offset(&in);
			return 0;
		}
		arena_clear(arena);
	}
	return PARQUET_DAMAGED(error);
}

static int read_body(struct page_reader *reader, const struct thrift_node *header,
		     struct error *error)
{
	uint64_t plain_size = (uint64_t)thrift_get_integer(header, 2, -1);
	uint64_t size = (uint64_t)thrift_get_integer(header, 3, -1);
	const struct thrift_node *checksum = thrift_get(header, 4);

	if (size > reader->end - reader->offset || plain_size > INT32_MAX)
		return PARQUET_DAMAGED(error);
	if (MAX(size, plain_size) > ROWS_MAX_PAGE_BYTES)
		return error_set(error, -EFBIG, "a page is over %u MiB; " PARQUET_REMEDY,
				 ROWS_MAX_PAGE_BYTES >> 20);

	int err = parquet_read_at(reader->fd, reader->offset, size, &reader->stored, error);
	reader->offset += size;
	if (!err && checksum &&
	    (uint32_t)checksum->integer != crc32_z(0, reader->stored.data, size))
		return error_set(error, -EBADMSG, "a page does not match its checksum");
	return err;
}

/* Snappy is loaded only for a file that needs it, since it brings the C++ library along. */
static int expand_snappy(struct page_reader *reader, struct cursor in, size_t size,
			 struct error *error)
{
	const char *data = (const char *)in.at;
	int err = 0;

	if (!reader->snappy_uncompress)
		err = library_load(
			(const char *[]){ "libsnappy.so.1", NULL }, "libsnappy1v5",
			(struct library_symbol[]){ LIBRARY_SYMBOL(*reader, snappy_uncompress), {} },
			error);
	if (err)
		return err;
	if (size / MAX_SNAPPY_RATIO > cursor_left(&in) ||
	    reader->snappy_uncompress(data, cursor_left(&in),
				      (char *)buf_reserve(&reader->plain, size), &size))
		return PARQUET_DAMAGED(error);
	reader->plain.size = size;
	return 0;
}

/* Points `in` at its own contents once they are expanded to `size` bytes. */
static int expand(struct page_reader *reader, struct cursor *in, size_t size, struct error *error)
{
	struct buf *plain = &reader->plain;
	int err;

	if (reader->codec == PARQUET_UNCOMPRESSED || !size)
		return 0;
	plain->size = 0;
	if (reader->codec == PARQUET_SNAPPY)
		err = expand_snappy(reader, *in, size, error);
	else if (reader->codec == PARQUET_GZIP || reader->codec == PARQUET_ZSTD)
		err = compress_expand(in->at, cursor_left(in), size, plain) ?
			      PARQUET_DAMAGED(error) :
			      0;
	else
		return error_set(error, -ENOTSUP,
				 "its compression is not Snappy, gzip or zstd; " PARQUET_REMEDY);
	*in = cursor_new(plain->data, plain->size);
	return err ?: plain->size == size ? 0 : PARQUET_DAMAGED(error);
}

/* The levels are compressed with the values, and each kind has its length in front. */
static int open_first_version(struct page_reader *reader, const struct thrift_node *data,
			      size_t size, struct page *page, struct error *error)
{
	int err = expand(reader, &page->values, size, error);

	if (err)
		return err;
	page->encoding = thrift_get_integer(data, 2, -1);
	if (page->is_dictionary)
		return 0;
	if ((reader->has_definition && thrift_get_integer(data, 3, -1) != PARQUET_RLE) ||
	    (reader->has_repetition && thrift_get_integer(data, 4, -1) != PARQUET_RLE))
		return error_set(error, -ENOTSUP, "its nulls are in an old form; " PARQUET_REMEDY);
	if (reader->has_repetition)
		page->repetition = cursor_part(&page->values, cursor_u32(&page->values));
	if (reader->has_definition)
		page->definition = cursor_part(&page->values, cursor_u32(&page->values));
	return 0;
}

static int open_second_version(struct page_reader *reader, const struct thrift_node *data,
			       size_t size, struct page *page, struct error *error)
{
	page->encoding = thrift_get_integer(data, 4, -1);
	page->repetition = cursor_part(&page->values, (uint64_t)thrift_get_integer(data, 6, 0));
	page->definition = cursor_part(&page->values, (uint64_t)thrift_get_integer(data, 5, 0));
	if (page->values.failed || cursor_offset(&page->values) > size)
		return PARQUET_DAMAGED(error);
	if (!thrift_get_integer(data, 7, true)) /* is_compressed */
		return 0;
	return expand(reader, &page->values, size - cursor_offset(&page->values), error);
}

int page_reader_next(struct page_reader *reader, struct page *out, struct error *error)
{
	AUTO_CLEAR(arena) struct arena arena = {};
	const struct thrift_node *header = NULL;

	int err = read_header(reader, &arena, &header, error);
	err = err ?: read_body(reader, header, error);
	if (err)
		return err;

	int64_t type = thrift_get_integer(header, 1, -1);
	size_t size = (size_t)thrift_get_integer(header, 2, 0);
	const struct thrift_node *data = thrift_get(header, type == DICTIONARY_PAGE ? 7 :
							    type == DATA_PAGE_V2    ? 8 :
										      5);
	*out = (struct page){
		.is_dictionary = type == DICTIONARY_PAGE,
		.entries = (uint64_t)thrift_get_integer(data, 1, -1),
		.values = cursor_new(reader->stored.data, reader->stored.size),
	};
	if (out->entries > INT32_MAX)
		return PARQUET_DAMAGED(error);
	return (type == DATA_PAGE_V2 ? open_second_version : open_first_version)(reader, data, size,
										 out, error);
}
