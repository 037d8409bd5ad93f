#include <errno.h>

#include "base/compress.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/strtab.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

static void random_bytes(struct rng *rng, size_t size, struct buf *out)
{
	while (size--)
		buf_add_u8(out, (uint8_t)rng_below(rng, 7));
}

static void pack(bool as_zstd, const struct buf *plain, struct buf *out)
{
	if (as_zstd)
		compress_zstd(plain->data, plain->size, 1, out);
	else
		compress_gzip(plain->data, plain->size, out);
}

static int expand_status(const void *data, size_t size, size_t max_bytes)
{
	AUTO_CLEAR(buf) struct buf out = {};

	return compress_expand(data, size, max_bytes, &out);
}

static void joined_streams_expand_up_to_the_limit_exactly(void **state)
{
	static const size_t sizes[] = { 1, 1000, 131071, 131072, 131073 };
	struct rng rng = { 1 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		AUTO_CLEAR(buf) struct buf plain = {};
		AUTO_CLEAR(buf) struct buf packed = {};
		AUTO_CLEAR(buf) struct buf out = {};

		random_bytes(&rng, sizes[i / 2], &plain);
		pack(i % 2, &plain, &packed);
		assert_true(compress_recognise(packed.data, packed.size));
		assert_int_equal(expand_status(packed.data, packed.size, plain.size - 1), -EFBIG);
		pack(i % 2, &plain, &packed);
		assert_int_equal(expand_status(packed.data, packed.size, 2 * plain.size - 1),
				 -EFBIG);
		buf_add_u8(&out, 'x');
		assert_int_equal(compress_expand(packed.data, packed.size, 2 * plain.size, &out),
				 0);
		assert_int_equal(out.size, 1 + 2 * plain.size);
		assert_memory_equal(out.data + 1, plain.data, plain.size);
		assert_memory_equal(out.data + 1 + plain.size, plain.data, plain.size);
	}
}

static void a_cut_or_damaged_stream_is_an_error(void **state)
{
	struct rng rng = { 2 };

	for (int as_zstd = 0; as_zstd < 2; as_zstd++) {
		AUTO_CLEAR(buf) struct buf plain = {};
		AUTO_CLEAR(buf) struct buf packed = {};

		random_bytes(&rng, 500, &plain);
		pack(as_zstd, &plain, &packed);
		for (size_t size = 0; size < packed.size; size++)
			assert_int_equal(expand_status(packed.data, size, 1 << 20), -EBADMSG);
		for (size_t round = 0, size; round < 2000; round++) {
			AUTO_FREE uint8_t *bytes = mutate_copy(packed.data, packed.size, &rng,
							       &size);
			int err = expand_status(bytes, size, 1 << 20);

			assert_true(!err || err == -EBADMSG || err == -EFBIG);
		}
	}
}

static void a_cursor_reads_what_a_buffer_wrote(void **state)
{
	struct rng rng = { 3 };

	for (unsigned round = 0; round < 640; round++) {
		uint64_t value = rng_next(&rng) >> round % 64;
		AUTO_CLEAR(buf) struct buf out = {};

		buf_add_uleb(&out, value);
		buf_add(&out, "ab", 3);
		buf_add_u32(&out, (uint32_t)value);
		buf_add_u64(&out, value);
		for (size_t size = 0; size <= out.size; size++) {
			AUTO_FREE void *exact = xmemdup(out.data, size);
			struct cursor in = cursor_new(exact, size);
			bool is_same = cursor_uleb(&in) == value;

			is_same &= !strcmp(cursor_string(&in), "ab");
			is_same &= cursor_u32(&in) == (uint32_t)value;
			is_same &= cursor_u64(&in) == value;
			assert_int_equal(in.failed, size < out.size);
			assert_true(is_same || in.failed);
		}
	}
}

static void a_cursor_that_failed_stays_failed(void **state)
{
	struct cursor in = cursor_new("\x7f\x80\x7f\x01\x02", 5);

	assert_int_equal(cursor_sleb(&in), -1);
	assert_int_equal(cursor_sleb(&in), -128);
	assert_int_equal(cursor_u16(&in), 0x0201);
	cursor_seek(&in, 1);
	assert_true(cursor_part(&in, UINT64_MAX).failed);
	cursor_seek(&in, 0);
	assert_int_equal(cursor_u8(&in), 0);
	assert_true(in.failed);

	in = cursor_new("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);
	cursor_uleb(&in);
	assert_true(in.failed);
}

static void an_idmap_agrees_with_an_array(void **state)
{
	enum { KEYS = 3000 };
	struct rng rng = { 4 };

	for (unsigned shift = 0; shift <= 48; shift += 16) {
		AUTO_CLEAR(idmap) struct idmap map = {};
		uint32_t model[KEYS], count = 0;

		memset(model, 0xff, sizeof(model));
		for (int round = 0; round < 4 * KEYS; round++) {
			uint64_t key = rng_below(&rng, KEYS);

			assert_int_equal(idmap_get(&map, key << shift), model[key]);
			uint32_t position = idmap_add(&map, key << shift, count);
			if (model[key] == IDMAP_NONE)
				model[key] = count++;
			assert_int_equal(position, model[key]);
		}
		assert_int_equal(map.count, count);
	}
}

static void strings_are_kept_once(void **state)
{
	AUTO_CLEAR(strtab) struct strtab table = {};

	assert_int_equal(strtab_add(&table, NULL), 0);
	assert_int_equal(strtab_add(&table, "main"), 1);
	assert_int_equal(strtab_add_span(&table, "main;work", 4), 1);
	assert_int_equal(strtab_add_span(&table, "main\0work", 9), 1);
	assert_string_equal(strtab_keep(&table, "mai"), "mai");
	assert_int_equal(strtab_count(&table), 3);
}

/* XXH3's published value for no input: stored ids depend on the function staying that one. */
static void neighbouring_pairs_have_distinct_hashes(void **state)
{
	AUTO_CLEAR(idmap) struct idmap seen = {};

	for (uint64_t second = 1798210000; second < 1798210064; second++)
		for (uint64_t release = 0; release < 64; release++)
			idmap_add(&seen, hash_pair(second, release << 32), 0);
	assert_int_equal(seen.count, 64 * 64);
}

static void neighbouring_seeds_and_short_inputs_do_not_collide(void **state)
{
	AUTO_CLEAR(idmap) struct idmap seen = {};

	for (uint64_t seed = 0; seed < 32; seed++) {
		for (uint8_t value = 0; value < 32; value++) {
			idmap_add(&seen, hash_bytes((uint8_t[]){ 'd', 'b', value }, 3, seed), 0);
			idmap_add(&seen, hash_bytes(&(uint64_t){ value }, 8, seed << 32), 0);
		}
	}
	assert_int_equal(seen.count, 2 * 32 * 32);
}

static void hashes_are_stable(void **state)
{
	uint8_t bytes[2];
	char text[5];

	assert_int_equal(hash_bytes("", 0, 0), 0x2d06800538d394c2);
	assert_int_equal(hash_text("", hash_text("main", 0)), 0x948c09312814a147);
	assert_int_not_equal(hash_text("c", hash_text("ab", 0)),
			     hash_text("bc", hash_text("a", 0)));
	assert_int_equal(hex_parse("0af9", bytes, 2), 0);
	assert_string_equal(hex_format(bytes, 2, text), "0af9");
	assert_int_equal(hex_parse("0af", bytes, 2), -EINVAL);
	assert_int_equal(hex_parse("0afg", bytes, 2), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(joined_streams_expand_up_to_the_limit_exactly),
		cmocka_unit_test(a_cut_or_damaged_stream_is_an_error),
		cmocka_unit_test(a_cursor_reads_what_a_buffer_wrote),
		cmocka_unit_test(a_cursor_that_failed_stays_failed),
		cmocka_unit_test(an_idmap_agrees_with_an_array),
		cmocka_unit_test(strings_are_kept_once),
		cmocka_unit_test(neighbouring_seeds_and_short_inputs_do_not_collide),
		cmocka_unit_test(hashes_are_stable),
		cmocka_unit_test(neighbouring_pairs_have_distinct_hashes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
