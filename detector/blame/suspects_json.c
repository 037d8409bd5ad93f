#include "detector/blame/suspects_json.h"

#include <math.h>
#include <string.h>

#define DIFF_CONTEXT_LINES 3
#define MAX_DIFF_BYTES 16384

static json_t *diff_to_json(const struct function_change *change)
{
	AUTO_CLEAR(buf) struct buf diff = {};

	if (!change)
		return json_null();
	function_change_diff(change, DIFF_CONTEXT_LINES, &diff);
	if (diff.size > MAX_DIFF_BYTES) {
		const uint8_t *end = memrchr(diff.data, '\n', MAX_DIFF_BYTES);

		diff.size = end ? (size_t)(end + 1 - diff.data) : 0;
		buf_add_text(&diff, "[the rest is left out]\n");
	}
	return json_text(buf_text(&diff));
}

json_t *suspects_to_json(const struct suspect_list *list)
{
	json_t *suspects = json_array();

	/* Rounded down, so that none is blamed by rounding. */
	LIST_EACH(suspect, list)
		json_array_append_new(
			suspects,
			json_pack("{ss sf so so so so so}", "commit", suspect->commit->hash,
				  "confidence", floor(1000 * suspect->confidence) / 1000, "subject",
				  json_text(suspect->commit->subject), "author",
				  json_text(suspect->commit->author), "reason",
				  json_text(suspect->reason), "function",
				  json_text(suspect->function ? suspect->function->name : NULL),
				  "diff", diff_to_json(suspect->change)));
	return suspects;
}
