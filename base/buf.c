#include "base/buf.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void buf_clear(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){};
}

uint8_t *buf_reserve(struct buf *buf, size_t more)
{
	if (!buf->data || more > buf->capacity - buf->size) {
		buf->capacity = MAX(MAX(64, 2 * buf->capacity), buf->size + more);
		buf->data = xreallocarray(buf->data, buf->capacity, 1);
	}
	return buf->data + buf->size;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size)
		memcpy(buf_reserve(buf, size), data, size);
	buf->size += size;
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (length <= 0)
		return;
	va_start(args, format);
	vsnprintf((char *)buf_reserve(buf, (size_t)length + 1), (size_t)length + 1, format, args);
	va_end(args);
	buf->size += (size_t)length;
}

void buf_add_u32(struct buf *buf, uint32_t value)
{
	value = htole32(value);
	buf_add(buf, &value, sizeof(value));
}

void buf_add_u64(struct buf *buf, uint64_t value)
{
	value = htole64(value);
	buf_add(buf, &value, sizeof(value));
}

char *buf_text(struct buf *buf)
{
	*buf_reserve(buf, 1) = 0;
	return (char *)buf->data;
}

char *buf_take_text(struct buf *buf)
{
	char *text = buf_text(buf);

	*buf = (struct buf){};
	return text;
}
