/* JSON Lines: an object on each line, with every column in the same order. */
#include "base/rows/encoder.h"
#include "base/rows/literal.h"

struct jsonl {
	const struct row_layout *layout;
	struct buf keys[]; /* what comes before each column's value */
};

static void *jsonl_begin(const struct row_layout *layout, struct buf *out)
{
	struct jsonl *jsonl = xcalloc(1,
				      sizeof(*jsonl) + layout->column_count * sizeof(struct buf));

	jsonl->layout = layout;
	for (size_t i = 0; i < layout->column_count; i++) {
		buf_add_u8(&jsonl->keys[i], i ? ',' : '{');
		literal_add_text(&jsonl->keys[i], layout->columns[i].name);
		buf_add_u8(&jsonl->keys[i], ':');
	}
	return jsonl;
}

static void jsonl_add(void *state, const struct value *values, struct buf *out)
{
	const struct jsonl *jsonl = state;

	for (size_t i = 0; i < jsonl->layout->column_count; i++) {
		buf_add(out, jsonl->keys[i].data, jsonl->keys[i].size);
		literal_add(out, jsonl->layout->columns[i].type, &values[i]);
	}
	buf_add_text(out, "}\n");
}

static void jsonl_free(void *state)
{
	struct jsonl *jsonl = state;

	for (size_t i = 0; i < jsonl->layout->column_count; i++)
		buf_clear(&jsonl->keys[i]);
	free(jsonl);
}

const struct row_encoder jsonl_encoder = { "application/x-ndjson", jsonl_begin, jsonl_add, NULL,
					   jsonl_free };
