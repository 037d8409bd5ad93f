/*
 * file        MAGIC, version (u32), XXH3 of the rest (u64), the body in zstd
 * body        reads_sources (u8), end of learning (u64), learned keys (u32 count, u64 each),
 *             models (u8 count)
 * model       name, standing (u8), needs_production (u8), threshold, merit, roc_auc, precision,
 *             recall, regression scores (u32 count), generations (u8 count)
 * generation  weight, then whatever its learner writes
 *
 * Integers are little-endian, other numbers are 32-bit floats, and text ends with a NUL.
 */
#include "detector/predict/model_file.h"

#include "base/compress.h"
#include "base/file.h"
#include "base/hash.h"
#include "detector/predict/limits.h"
#include "detector/predict/stored.h"

#define MAGIC "stackshift model\n"
#define ZSTD_LEVEL 3

static void write_model(const struct model *model, const struct strtab *names, struct buf *out)
{
	const float numbers[] = { model->threshold, model->merit, model->roc_auc, model->precision,
				  model->recall };

	store_text(out, model_recipes[model->kind].name);
	buf_add_u8(out, (uint8_t)model->standing);
	buf_add_u8(out, model->needs_production);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		store_float(out, numbers[i]);
	buf_add_u32(out, (uint32_t)model->regression_scores.count);
	LIST_EACH(score, &model->regression_scores)
		store_float(out, *score);
	buf_add_u8(out, (uint8_t)model->generations.count);
	LIST_EACH(generation, &model->generations) {
		store_float(out, generation->weight);
		model_recipes[model->kind].learner->write(generation->state, names, out);
	}
}

void model_set_encode_body(const struct model_set *set, struct buf *out)
{
	uint8_t count = 0;

	buf_add_u8(out, set->reads_sources);
	buf_add_u64(out, (uint64_t)set->learned.end);
	buf_add_u32(out, (uint32_t)set->learned.keys.count);
	LIST_EACH(key, &set->learned.keys)
		buf_add_u64(out, *key);
	for (enum model_kind kind = 0; kind < MODEL_COUNT; kind++)
		count += set->models[kind].generations.count > 0;
	buf_add_u8(out, count);
	for (enum model_kind kind = 0; kind < MODEL_COUNT; kind++)
		if (set->models[kind].generations.count)
			write_model(&set->models[kind], &set->names, out);
}

void model_set_encode(const struct model_set *set, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf body = {};
	AUTO_CLEAR(buf) struct buf packed = {};

	model_set_encode_body(set, &body);
	compress_zstd(body.data, body.size, ZSTD_LEVEL, &packed);
	buf_add_text(out, MAGIC);
	buf_add_u32(out, MODEL_FILE_VERSION);
	buf_add_u64(out, hash_bytes(packed.data, packed.size, 0));
	buf_add(out, packed.data, packed.size);
}

static void read_model(struct cursor *in, struct strtab *names, struct model *model)
{
	model->standing = cursor_u8(in);
	model->needs_production = cursor_u8(in);
	model->threshold = stored_float(in, 0, 1);
	model->merit = stored_float(in, -1, 1);
	model->roc_auc = stored_float(in, -1, 1);
	model->precision = stored_float(in, -1, 1);
	model->recall = stored_float(in, -1, 1);

	float least = 0;
	for (uint32_t count = stored_count(in, sizeof(float)); count && !in->failed; count--)
		*LIST_ADD(&model->regression_scores) = least = stored_float(in, least, 1);

	uint8_t generations = cursor_u8(in);
	if (!generations || generations > LIMIT_GENERATIONS || model->standing > STANDING_BETTER)
		cursor_fail(in);
	for (; generations && !in->failed; generations--) {
		struct generation *generation = LIST_ADD(&model->generations);

		generation->weight = stored_float(in, 0, 1);
		generation->state = model_recipes[model->kind].learner->read(in, names);
	}
}

static int fail_damaged(struct error *error)
{
	return error_set(error, -EBADMSG,
			 "the model is damaged or cut short; copy it again, or train a new one");
}

int model_set_decode_body(const void *data, size_t size, struct model_set *set, struct error *error)
{
	struct cursor in = cursor_new(data, size);

	set->reads_sources = cursor_u8(&in);
	set->learned.end = (int64_t)cursor_u64(&in);
	for (uint32_t count = stored_count(&in, sizeof(uint64_t)); count; count--)
		memory_add(&set->learned, cursor_u64(&in));
	for (uint8_t count = cursor_u8(&in); count && !in.failed; count--) {
		enum model_kind kind = model_kind_of(cursor_string(&in));

		if (kind == MODEL_COUNT || set->models[kind].generations.count)
			return fail_damaged(error);
		set->models[kind].kind = kind;
		read_model(&in, &set->names, &set->models[kind]);
	}
	if (in.failed || cursor_left(&in) || !set->models[MODEL_SIZE].generations.count)
		return fail_damaged(error);
	return 0;
}

int model_set_decode(const void *data, size_t size, struct model_set *set, struct error *error)
{
	AUTO_CLEAR(buf) struct buf body = {};
	struct cursor in = cursor_new(data, size);
	const uint8_t *magic = cursor_bytes(&in, strlen(MAGIC));

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return error_set(error, -EBADMSG, "this is not a model from `stackshift train`");

	uint32_t version = cursor_u32(&in);
	uint64_t checksum = cursor_u64(&in);
	if (version > MODEL_FILE_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "the model has version %u, but this stackshift reads up to %d; "
				 "use the stackshift that trained it, or train a new one",
				 version, MODEL_FILE_VERSION);
	if (in.failed || !version || checksum != hash_bytes(in.at, cursor_left(&in), 0) ||
	    compress_expand(in.at, cursor_left(&in), LIMIT_MODEL_BYTES, &body))
		return fail_damaged(error);
	return model_set_decode_body(body.data, body.size, set, error);
}

int model_set_read(const char *path, struct model_set *set, struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, LIMIT_MODEL_BYTES, &bytes, error);

	if (err)
		return err;
	err = model_set_decode(bytes.data, bytes.size, set, error);
	return err ? error_wrap(error, err, "%s", path) : 0;
}
