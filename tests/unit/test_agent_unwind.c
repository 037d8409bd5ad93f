/* The unwinder on the C library, whole and damaged, with made-up stacks. */
#include "tests/support/unit.h"

#include <dlfcn.h>
#include <unistd.h>

#include "agent/unwind/rule.h"
#include "agent/unwind/unwind.h"
#include "base/file.h"
#include "base/rng.h"

#define BASE 0x7f0000000000
#define STACK_ADDRESS 0x7ffc00000000
#define STACK_WORDS 1024

static void read_libc(struct buf *out)
{
	Dl_info found;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &found));
	assert_int_equal(file_read(found.dli_fname, SIZE_MAX / 2, out, NULL), 0);
}

/* Maps the bytes at BASE. False if they are not taken for a binary. */
static bool map_bytes(struct images *images, const struct buf *bytes, struct mappings *mappings)
{
	char path[] = "/tmp/stackshift-test-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);
	struct stat status;

	assert_int_equal(fd_write_all(fd, bytes->data, bytes->size), 0);
	assert_int_equal(fstat(fd, &status), 0);

	struct image *image = images_get(images, &(struct mapped_file){ path, status.st_ino });
	unlink(path);
	return image &&
	       mappings_add(mappings, (struct mapping){ BASE, BASE + bytes->size, .image = image });
}

/* The words point into the stack, except for that share, which point into the file. */
static const struct user_stack *walk_at_random(struct unwinder *unwinder,
					       const struct mappings *mappings,
					       double share_of_code, struct rng *rng)
{
	static uint64_t words[STACK_WORDS];
	uint64_t size = mappings->sorted.items[0].end - BASE;
	struct sample sample = { .has_registers = true,
				 .stack = (const uint8_t *)words,
				 .stack_address = STACK_ADDRESS,
				 .stack_size = sizeof(words) };

	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = rng_uniform(rng) < share_of_code ?
				   BASE + rng_below(rng, size) :
				   STACK_ADDRESS + 8 * rng_below(rng, STACK_WORDS);
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		sample.registers.values[i] = STACK_ADDRESS + 2048 + 8 * rng_below(rng, 256);
	sample.registers.values[REGISTER_SP] = STACK_ADDRESS + 128;
	sample.registers.values[REGISTER_PC] = BASE + rng_below(rng, size);
	return unwinder_walk(unwinder, &sample, mappings);
}

static void test_simple_rules_equal_libunwind_all_over_the_c_library(void **state)
{
	AUTO(images) struct images *images = images_new();
	AUTO(unwinder) struct unwinder *unwinder = unwinder_new(true);
	AUTO_CLEAR(mappings) struct mappings mappings = {};
	AUTO_CLEAR(buf) struct buf libc = {};
	struct rng rng = { 1 };
	size_t checked = 0;

	read_libc(&libc);
	assert_true(map_bytes(images, &libc, &mappings));
	for (int round = 0; round < 3000; round++) {
		const struct user_stack *stack = walk_at_random(unwinder, &mappings, 0, &rng);

		checked += stack->steps_checked;
		if (stack->steps_differing)
			fail_msg("they differ on a stack from offset %#lx",
				 stack->frames[0].offset);
	}
	assert_true(checked > 1500);
}

static void damage(struct buf *bytes, struct elf_range part, size_t count, struct rng *rng)
{
	while (count--)
		bytes->data[part.offset + rng_below(rng, part.size)] = (uint8_t)rng_next(rng);
}

static void test_damaged_files_end_every_walk(void **state)
{
	AUTO(images) struct images *images = images_new();
	AUTO(unwinder) struct unwinder *unwinder = unwinder_new(false);
	AUTO_CLEAR(mappings) struct mappings intact = {};
	AUTO_CLEAR(buf) struct buf libc = {};
	size_t walked = 0;

	read_libc(&libc);
	assert_true(map_bytes(images, &libc, &intact));

	const struct elf_layout *layout = &mappings_find(&intact, BASE)->image->layout;
	for (struct rng rng = { 2 }; walked < 30;) {
		AUTO_CLEAR(mappings) struct mappings mappings = {};
		AUTO_CLEAR(buf) struct buf bytes = {};

		buf_add(&bytes, libc.data, libc.size);
		damage(&bytes, (struct elf_range){ .size = 1024 }, rng_below(&rng, 20), &rng);
		damage(&bytes, layout->eh_frame_hdr, 100, &rng);
		damage(&bytes, layout->eh_frame, 5000, &rng);
		bytes.size -= rng_below(&rng, 2) * rng_below(&rng, bytes.size / 4);
		if (!map_bytes(images, &bytes, &mappings))
			continue;
		walked++;
		for (int round = 0; round < 20; round++)
			assert_in_range(walk_at_random(unwinder, &mappings, 0.5, &rng)->depth, 1,
					AGENT_MAX_USER_FRAMES);
	}
}

static size_t read_text(void *context, uint64_t offset, void *out, size_t size)
{
	const struct buf *code = context;

	size = offset < code->size ? MIN(size, code->size - offset) : 0;
	memcpy(out, code->data + (size ? offset : 0), size);
	return size;
}

static void test_rules_are_derived_at_every_instruction_of_a_function(void **state)
{
	/* push %rbx; sub $32, %rsp; 1: dec %ebx; jnz 1b; add $32, %rsp; pop %rbx; ret; jmp . */
	static uint8_t bytes[] =
		"\x53\x48\x83\xec\x20\xff\xcb\x75\xfc\x48\x83\xc4\x20\x5b\xc3\xeb\xfe";
	static const struct {
		int at, cfa_offset, rbx;
	} expected[] = { { 0, 8, 0 },	 { 1, 16, -16 },  { 5, 48, -16 },
			 { 7, 48, -16 }, { 13, 16, -16 }, { 14, 8, 0 } };
	struct buf code = { bytes, sizeof(bytes) - 1 };
	struct rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_true(arch_derive_rule(read_text, &code, expected[i].at, false, &rule));
		assert_int_equal(rule.cfa_register, REGISTER_SP);
		assert_int_equal(rule.cfa_offset, expected[i].cfa_offset);
		assert_int_equal(rule.saved[0], expected[i].rbx);
	}
	assert_false(arch_derive_rule(read_text, &code, 15, false, &rule));
}

static void test_a_jump_ends_the_search_only_where_code_leaves_that_way(void **state)
{
	/* jnz 1f; jmp *%rax; 1: pop %rbx; ret */
	static uint8_t bytes[] = "\x75\x02\xff\xe0\x5b\xc3";
	struct buf code = { bytes, sizeof(bytes) - 1 };
	struct rule rule;

	assert_true(arch_derive_rule(read_text, &code, 0, false, &rule));
	assert_int_equal(rule.cfa_offset, 16);
	assert_true(arch_derive_rule(read_text, &code, 0, true, &rule));
	assert_int_equal(rule.cfa_offset, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_simple_rules_equal_libunwind_all_over_the_c_library),
		cmocka_unit_test(test_damaged_files_end_every_walk),
		cmocka_unit_test(test_rules_are_derived_at_every_instruction_of_a_function),
		cmocka_unit_test(test_a_jump_ends_the_search_only_where_code_leaves_that_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
