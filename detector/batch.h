/* Records of one collection and service that are written together. */
#pragma once

#include "base/strtab.h"
#include "store/records.h"

struct batch {
	enum collection collection;
	const char *service;
	LIST(struct record) records;
	struct strtab ids;
};

/* Takes over body, which is from malloc; NULL removes the record. Returns the record. */
struct record *batch_put(struct batch *batch, const char *id, int64_t time, char *body);
/* An empty batch writes nothing. */
int batch_write(const struct batch *batch, struct store *store, struct error *error);
void batch_clear(struct batch *batch);
