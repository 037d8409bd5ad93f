/* zstd and gzip in memory. Every function appends to out. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

void compress_zstd(const void *data, size_t size, int level, struct buf *out);
/* zstd for bytes that are skewed but hardly repeat, which is twice as quick on those. */
void compress_counts(const void *data, size_t size, struct buf *out);
void compress_gzip(const void *data, size_t size, struct buf *out);

/* Whether data starts like zstd or gzip. File names are no guide. */
bool compress_recognise(const void *data, size_t size);
/* Either format. -EBADMSG if damaged or cut short, -EFBIG once it exceeds max_bytes. */
int compress_expand(const void *data, size_t size, size_t max_bytes, struct buf *out);
