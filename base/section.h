/* A run of bytes inside a stored format: its length, then the bytes, compressed if that pays. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/* This many bytes may be read past the end of a section, which spares decoders a check. */
#define SECTION_SLACK 8

void section_write(struct buf *out, const struct buf *content);
/* For a short one that is read by the thousand: expanding costs microseconds, whatever its size. */
void section_write_plain(struct buf *out, const struct buf *content);
/* Replaces storage's content and returns a cursor over it. On damage both cursors have failed. */
struct cursor section_read(struct cursor *in, struct buf *storage);
