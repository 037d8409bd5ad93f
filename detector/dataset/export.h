/* The stored tuples as a labelled table. The same store and options give the same bytes. */
#pragma once

#include "detector/dataset/download.h"
#include "detector/dataset/label.h"
#include "detector/dataset/time_split.h"

struct export_options {
	struct download_options download;
	struct label_options label;
	struct split_request split;
	uint64_t context_lines;
	int64_t changed_since; /* 0 for any time */
	bool final_only, include_filtered, authors;
};

/* Fills a struct export_options, but for `download`. */
extern const struct setting export_settings[];

/*
 * Writes the rows in order of timestamp, service and id, and describes them in a new manifest.
 * Its counts.removed has each row that was left out, under the first reason that applies.
 */
int export_tuples(struct store *store, const struct export_options *options, FILE *stream,
		  json_t **manifest, struct error *error);
