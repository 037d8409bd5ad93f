#include "detector/experiment/transcript.h"

#include <string.h>

#include "base/text.h"

#define TAIL_BYTES ((size_t)8192)
#define SHOWN_LINES 30

void transcript_clear(struct transcript *transcript)
{
	buf_clear(&transcript->tail);
	buf_clear(&transcript->line);
}

void transcript_finish(struct transcript *transcript)
{
	for (size_t m = 0; transcript->line.size && m < transcript->metrics->count; m++)
		if (transcript->metrics->items[m].kind == METRIC_PRINTED)
			metric_read(&transcript->metrics->items[m], buf_text(&transcript->line),
				    &transcript->values[m]);
	transcript->line.size = 0;
}

static void add_to_lines(struct transcript *transcript, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n' || data[i] == '\r' || !data[i])
			transcript_finish(transcript);
		else if (transcript->line.size < LIMIT_PRINTED_LINE_BYTES)
			buf_add_u8(&transcript->line, data[i]);
	}
}

void transcript_add(struct transcript *transcript, const void *data, size_t size, int64_t now_ns)
{
	struct buf *tail = &transcript->tail;
	size_t length = transcript->marker ? strlen(transcript->marker) : 0;
	size_t searched = tail->size - MIN(tail->size, length), kept = TAIL_BYTES + length;

	buf_add(tail, data, size);
	if (length && size && !transcript->marker_ns &&
	    memmem(tail->data + searched, tail->size - searched, transcript->marker, length))
		transcript->marker_ns = now_ns;
	if (tail->size > 2 * kept) {
		memmove(tail->data, tail->data + tail->size - kept, kept);
		tail->size = kept;
	}
	if (transcript->metrics && metric_set_find_kind(transcript->metrics, METRIC_PRINTED) >= 0)
		add_to_lines(transcript, data, size);
}

char *transcript_ending(const struct transcript *transcript)
{
	const struct buf *tail = &transcript->tail;
	AUTO_CLEAR(buf) struct buf plain = {}, text = {};
	size_t end = tail->size, start, lines = 0;

	while (end && tail->data[end - 1] <= ' ')
		end--;
	for (start = end; start && end - start < TAIL_BYTES; start--)
		if (tail->data[start - 1] == '\n' && ++lines == SHOWN_LINES)
			break;
	for (size_t i = start; i < end; i++)
		if (tail->data[i] && tail->data[i] != '\r')
			buf_add_u8(&plain, tail->data[i]);
	text_add_utf8(&text, buf_text(&plain), plain.size);
	return text_printable(buf_text(&text), true);
}
