/*
 * Slack takes 50 blocks, and 3,000 characters in a section; a phone takes less. So the first few
 * findings are told in full, the next ones in a line each, and the rest are counted.
 */
#include <string.h>

#include "detector/alert/formats.h"
#include "detector/alert/wording.h"

#define SECTION_BYTES 3000
#define FULL_FINDINGS 3
/* No further finding is told in full once the blocks have this much text. */
#define FULL_BYTES 4000
#define LISTED_FINDINGS 15
#define ROOM_FOR_COUNT_BYTES 40

struct post {
	json_t *blocks;
	struct wording words;
	size_t bytes;
};

static void post_clear(struct post *post)
{
	json_decref(post->blocks);
	wording_clear(&post->words);
}

/* Verbatim, or Slack would turn names that look like addresses and channels into links. */
static void end_section(struct post *post)
{
	post->bytes += post->words.text.size;
	json_array_append_new(post->blocks,
			      json_pack("{ss s{ss so sb}}", "type", "section", "text", "type",
					"mrkdwn", "text", wording_take(&post->words), "verbatim",
					true));
}

static void add_details_link(struct post *post, const char *before, const json_t *object,
			     const char *label)
{
	if (!json_get_text(object, "url"))
		return;
	buf_add_text(&post->words.text, before);
	wording_link(&post->words, json_get_text(object, "url"), label);
}

static void add_in_full(struct post *post, const json_t *finding, bool is_alone)
{
	if (!is_alone) {
		json_array_append_new(post->blocks, json_pack("{ss}", "type", "divider"));
		wording_headline(&post->words, finding);
		buf_add_u8(&post->words.text, '\n');
	}
	wording_facts(&post->words, finding);
	buf_printf(&post->words.text, "\nFinding: `%.16s`", json_get_text(finding, "id"));
	add_details_link(post, " · ", finding, "Graphs, diff and actions");
	end_section(post);
	if (strcmp(json_get_text(finding, "status"), "firing") != 0)
		return;
	wording_suspects(&post->words, finding);
	end_section(post);
}

static void add_list(struct post *post, const json_t *findings, size_t from)
{
	struct buf *text = &post->words.text;
	size_t count = json_array_size(findings), next = from;

	for (; next < MIN(count, from + LISTED_FINDINGS); next++) {
		size_t start = text->size;

		buf_add_text(text, start ? "\n• " : "• ");
		wording_headline(&post->words, json_array_get(findings, next));
		add_details_link(post, " · ", json_array_get(findings, next), "details");
		if (text->size > SECTION_BYTES - ROOM_FOR_COUNT_BYTES) {
			text->size = start;
			break;
		}
	}
	if (next < count)
		buf_printf(text, "\nand %zu more", count - next);
	end_section(post);
}

/* What a notification on a phone shows. It takes no markup, but the three escapes apply. */
static json_t *preview_of(const json_t *message)
{
	AUTO_CLEAR(wording) struct wording words = { .is_for_slack = true };
	size_t kept = 0;

	wording_summary(&words, message);
	for (size_t i = 0; i < words.text.size; i++)
		if (words.text.data[i] != '`')
			words.text.data[kept++] = words.text.data[i];
	words.text.size = kept;
	return wording_take(&words);
}

json_t *format_slack(const json_t *message)
{
	AUTO_CLEAR(post) struct post post = { json_array(), { .is_for_slack = true } };
	const json_t *findings = json_object_get(message, "findings");
	size_t count = json_array_size(findings), told = 0;

	buf_add_u8(&post.words.text, '*');
	wording_summary(&post.words, message);
	buf_add_u8(&post.words.text, '*');
	if (!json_get_text(message, "service"))
		add_details_link(&post, "\n", message, "All regressions");
	end_section(&post);
	for (; told < MIN(count, FULL_FINDINGS) && post.bytes < FULL_BYTES; told++)
		add_in_full(&post, json_array_get(findings, told), count == 1);
	if (told < count)
		add_list(&post, findings, told);
	return json_pack("{so sb sb sb sO}", "text", preview_of(message), "mrkdwn", false,
			 "unfurl_links", false, "unfurl_media", false, "blocks", post.blocks);
}
