/* A set of models as one file. The same models give the same bytes. */
#pragma once

#include "detector/predict/model.h"

/* Rises whenever the layout, a term's name or the way to compute one changes. */
#define MODEL_FILE_VERSION 1

void model_set_encode(const struct model_set *set, struct buf *out);
/*
 * Fills an empty set, which must be cleared also after a failure. -EBADMSG if the bytes are no
 * model or a damaged one, -EPROTONOSUPPORT if they are from a later stackshift.
 */
int model_set_decode(const void *data, size_t size, struct model_set *set, struct error *error);
/* The same for a file; the errors name it. */
int model_set_read(const char *path, struct model_set *set, struct error *error);

/* What is under the header, checksum and compression, so that tests can reach the other checks. */
void model_set_encode_body(const struct model_set *set, struct buf *out);
int model_set_decode_body(const void *data, size_t size, struct model_set *set,
			  struct error *error);
