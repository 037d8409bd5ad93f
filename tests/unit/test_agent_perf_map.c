#include "tests/support/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/arch/arch.h"
#include "agent/limits.h"
#include "agent/runtime/jvm_code.h"
#include "agent/runtime/perf_map.h"
#include "base/file.h"
#include "base/rng.h"
#include "tests/support/scratch_folder.h"

#define MAP_PATH "tmp/perf-7.map"

/* A process 7 whose root is a scratch folder. */
struct rig {
	int root;
	struct perf_maps *maps;
	struct perf_map *map;
};

static int open_rig(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));
	char folder[] = "root-XXXXXX";

	rig->root = open(mkdtemp(folder), O_PATH);
	rig->maps = perf_maps_new(false);
	rig->map = perf_map_new(rig->maps, &(struct perf_map_owner){ rig->root, 7, getuid() }, 16);
	return mkdirat(rig->root, "tmp", 0700);
}

static int close_rig(void **state)
{
	AUTO_FREE struct rig *rig = *state;

	perf_map_free(rig->map);
	perf_maps_free(rig->maps);
	close(rig->root);
	return 0;
}

static void write_map(struct rig *rig, int flags, const char *text)
{
	AUTO_CLOSE int fd = openat(rig->root, MAP_PATH, O_WRONLY | O_CREAT | flags, 0600);

	assert_int_equal(fd_write_all(fd, text, strlen(text)), 0);
	perf_map_update(rig->map, INT64_MAX);
}

static const char *name_at(struct rig *rig, uint64_t address)
{
	struct perf_map_entry entry;
	char *more;

	return perf_map_find(rig->map, address, &entry) ?
		       perf_map_read(rig->map, &entry, &more, &(size_t){ 0 }) :
		       "-";
}

static void test_lines_are_read_as_they_come(void **state)
{
	struct rig *rig = *state;

	write_map(rig, O_APPEND,
		  "1000 20 first one\nnoise\n\n0x2000 0x10 second\n200e 8 data\n3000 10 thi");
	assert_string_equal(name_at(rig, 0x101f), "first one");
	assert_string_equal(name_at(rig, 0x1020), "-");
	assert_string_equal(name_at(rig, 0x200f), "second");
	assert_string_equal(name_at(rig, 0x3000), "-");
	write_map(rig, O_APPEND,
		  "rd\n1010 8 in its place\nfffffffffffffff0 20 wraps\n4000 0 empty\n");
	assert_string_equal(name_at(rig, 0x3000), "third");
	assert_string_equal(name_at(rig, 0x1010), "in its place");
	assert_string_equal(name_at(rig, 0x1000), "-");
	assert_string_equal(name_at(rig, UINT64_MAX), "-");
}

static void test_a_rewritten_or_replaced_map_starts_afresh(void **state)
{
	struct rig *rig = *state;

	write_map(rig, O_APPEND, "1000 10 old\n");
	write_map(rig, O_TRUNC, "2000 10 new\n3000 10 and longer\n");
	assert_string_equal(name_at(rig, 0x1000), "-");
	assert_string_equal(name_at(rig, 0x2000), "new");
	unlinkat(rig->root, MAP_PATH, 0);
	perf_map_update(rig->map, INT64_MAX);
	assert_string_equal(name_at(rig, 0x2000), "new");
	write_map(rig, O_APPEND, "4000 10 replaced\n");
	assert_string_equal(name_at(rig, 0x2000), "-");
	assert_string_equal(name_at(rig, 0x4000), "replaced");
}

/* The first line spans regions, and the third replaces it from another than the probed one. */
static void test_the_key_of_an_address_changes_with_its_line(void **state)
{
	struct rig *rig = *state;

	write_map(rig, O_APPEND, "100000 40000 large\n");
	uint64_t first = perf_map_key_at(rig->map, 0x130000);
	write_map(rig, O_APPEND, "200000 10 elsewhere\n");
	assert_int_equal(perf_map_key_at(rig->map, 0x130000), first);
	assert_int_not_equal(perf_map_key_at(rig->map, 0x130001), first);
	write_map(rig, O_APPEND, "100000 10 small\n");
	uint64_t second = perf_map_key_at(rig->map, 0x130000);
	assert_int_not_equal(second, first);
	write_map(rig, O_TRUNC, "300000 10 afresh\n");
	assert_int_not_equal(perf_map_key_at(rig->map, 0x130000), second);
}

static void test_a_hard_link_is_not_read(void **state)
{
	struct rig *rig = *state;

	close(openat(rig->root, "other", O_WRONLY | O_CREAT, 0600));
	assert_int_equal(linkat(rig->root, "other", rig->root, MAP_PATH, 0), 0);
	write_map(rig, O_APPEND, "1000 10 private\n");
	assert_false(perf_map_is_open(rig->map));
}

static void test_an_endless_line_is_skipped_whole(void **state)
{
	AUTO_CLEAR(buf) struct buf text = {};
	struct rig *rig = *state;

	buf_printf(&text, "%-*s2000 10 inside\n3000 10 after\n", AGENT_MAX_PERF_MAP_LINE_BYTES,
		   "1000 10 x");
	write_map(rig, O_APPEND, buf_text(&text));
	assert_string_equal(name_at(rig, 0x2000), "-");
	assert_string_equal(name_at(rig, 0x3000), "after");
}

static void test_a_long_map_gives_no_names_until_it_is_read_and_keeps_the_latest(void **state)
{
	AUTO_CLEAR(buf) struct buf text = {};
	struct rig *rig = *state;
	unsigned count = AGENT_MAX_CODE_RANGES + 5000, steps = 1;

	write_map(rig, O_APPEND, "100000000 10 hot\n");
	assert_string_equal(name_at(rig, 0x100000000), "hot");
	for (unsigned i = 1; i <= count; i++)
		buf_printf(&text, "%x0 10 function\n", i);
	write_map(rig, O_APPEND, buf_text(&text));
	assert_string_equal(name_at(rig, 0x10), "-");
	for (; steps <= text.size / AGENT_PERF_MAP_STEP_BYTES; steps++)
		perf_map_update(rig->map, INT64_MAX);
	assert_string_equal(name_at(rig, (uint64_t)count * 16), "function");
	assert_string_equal(name_at(rig, 0x100000000), "hot");
	assert_string_equal(name_at(rig, 0x10), "-");
}

static void test_the_index_agrees_with_a_plain_array(void **state)
{
	enum { SPACE = 200000 };
	AUTO_FREE struct code_range *owners = xcalloc(SPACE + 300, sizeof(*owners));
	AUTO_CLEAR(code_index) struct code_index index = {};
	struct rng rng = { 1 };

	for (uint64_t line = 1; line < 60000; line++) {
		struct code_range added = { rng_below(&rng, SPACE),
					    1 + rng_below(&rng, line % 100 ? 12 : 300), line };
		uint64_t probe = rng_below(&rng, SPACE);
		struct code_span changed = code_index_add(&index, added);

		for (uint64_t at = added.start; at < added.start + added.size; at++) {
			struct code_range gone = owners[at];

			assert_true(at >= changed.start && at < changed.end);
			assert_true(!gone.size || (gone.start >= changed.start &&
						   gone.start + gone.size <= changed.end));
			memset(owners + gone.start, 0, gone.size * sizeof(gone));
		}
		for (uint64_t at = added.start; at < added.start + added.size; at++)
			owners[at] = added;

		const struct code_range *found = code_index_find(&index, probe);
		assert_int_equal(found ? (uint64_t)found->offset : 0,
				 (uint64_t)owners[probe].offset);
	}
	assert_in_range(code_index_count(&index), 5000, 30000);
}

static const char *part_at(const char *name, const char *more, uint64_t offset)
{
	static char chain[200];
	AUTO_CLEAR(memo) struct memo memo = {};
	AUTO_FREE char *first = xstrdup(name), *second = xstrdup(more);
	struct jvm_code code = jvm_code_parse(&memo, first, second);
	char *end = chain;

	for (const struct jvm_part *part = jvm_code_part_at(&code, offset); part;
	     part = part->caller)
		end += sprintf(end, part->caller ? "%s " : "%s", part->function->name);
	return chain;
}

static void test_jvm_entries(void **state)
{
	const char *inlined = "20:0 48:1 60:2\t0 B.price\t1 C.max";

	assert_string_equal(part_at("A.total", inlined, 0x1f), "A.total");
	assert_string_equal(part_at("A.total", inlined, 0x20), "B.price A.total");
	assert_string_equal(part_at("A.total", inlined, 0x5f), "C.max B.price A.total");
	assert_string_equal(part_at("A.total", inlined, 0x60), "A.total");
	assert_string_equal(part_at("A.total", "20:1\t1 B.itself", 0), "A.total");
	assert_string_equal(part_at("A.total", "20:2\t0 B.price", 0), "A.total");
	assert_string_equal(part_at("int[] shop.A.add(int, java.lang.String)", "", 0),
			    "shop.A.add");
	assert_string_equal(part_at("I2C/C2I adapters(0xb)", "", 0), "[I2C/C2I adapters]");
}

#define OFFSET_AT(code) arch_frameless_offset((const uint8_t *)(code), sizeof(code) - 1)

static void test_the_edges_of_generated_functions(void **state)
{
	/* HotSpot's test of the stack, push rbp, mov rbp, rsp; its poll and return. */
	assert_int_equal(OFFSET_AT("\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x8b\xec"), 0);
	assert_int_equal(OFFSET_AT("\x48\x8b\xec\x48\x83\xec\x10"), 8);
	assert_int_equal(OFFSET_AT("\x49\x3b\xa7\x40\x03\x00\x00\x0f\x87\x01\x00\x00\x00\xc3"), 0);
	assert_int_equal(OFFSET_AT("\x48\x83\xc4\x10\x5d\xc3"), -1);
	/* These bytes hold a push and a return only as operands. */
	assert_int_equal(OFFSET_AT("\x8b\x55\x08\x48\x8b\xc3\xe8\x00\x00\x00\x00"), -1);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(test_lines_are_read_as_they_come),
		WITH_RIG(test_a_rewritten_or_replaced_map_starts_afresh),
		WITH_RIG(test_the_key_of_an_address_changes_with_its_line),
		WITH_RIG(test_a_hard_link_is_not_read),
		WITH_RIG(test_an_endless_line_is_skipped_whole),
		WITH_RIG(test_a_long_map_gives_no_names_until_it_is_read_and_keeps_the_latest),
		cmocka_unit_test(test_the_index_agrees_with_a_plain_array),
		cmocka_unit_test(test_jvm_entries),
		cmocka_unit_test(test_the_edges_of_generated_functions),
	};

	return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
