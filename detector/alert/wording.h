/*
 * Messages in words. Names, commit subjects and notes are other people's text: each is put on one
 * line and cut short, so every phrase has a bound, and in Slack's markup it cannot act as markup.
 */
#pragma once

#include "base/buf.h"
#include "base/json.h"

/* All zeros is empty plain text. */
struct wording {
	struct buf text;
	bool is_for_slack;
};

void wording_clear(struct wording *out);
/* The text so far as a JSON string. The wording starts again. */
json_t *wording_take(struct wording *out);

/* Adds at most max_bytes, and two more for Slack. NULL reads "unknown". */
void wording_quote(struct wording *out, const char *text, size_t max_bytes);
/* Only the label, which must be ours, if url is NULL. */
void wording_link(struct wording *out, const char *url, const char *label);

/* How many findings, from the first on, have the first one's status. */
size_t wording_count_alike(const json_t *findings);

/* One line of under 700 bytes. */
void wording_summary(struct wording *out, const json_t *message);
/* One line of under 600 bytes: where, and how much. */
void wording_headline(struct wording *out, const json_t *finding);
/* Lines of under 1,500 bytes in all: what changed, its cost, the rollout and what became of it. */
void wording_facts(struct wording *out, const json_t *finding);
/* Lines of under 2,900 bytes in all. */
void wording_suspects(struct wording *out, const json_t *finding);
