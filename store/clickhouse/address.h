/* http[s]://[USER@]HOST[:PORT][,HOST[:PORT]...][/DATABASE][?cluster=NAME&takeover=30s] */
#pragma once

#include "base/error.h"
#include "base/settings.h"

struct ch_address {
	struct string_list servers; /* "http://HOST:PORT" */
	const char *user, *database;
	const char *cluster; /* NULL if none is named */
	int64_t takeover_s;  /* how long a collector may be silent before others do its work */
	struct strtab texts;
};

/* The database and the cluster are plain names, which SQL can hold as they are. */
int ch_address_parse(const char *url, struct ch_address *out, struct error *error);
void ch_address_clear(struct ch_address *address);
