#include "agent/unwind/libunwind_step.h"

#include <errno.h>
#include <libunwind.h>

#include "agent/unwind/eh_frame.h"

/* Where a table that was built in memory appears to libunwind: no process can map this. */
#define BUILT_TABLE_ADDRESS (UINT64_C(1) << 62)

/* Exported for remote unwinders, but in no installed header. */
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
			      unw_proc_info_t *info, int need_unwind_info, void *context);

struct libunwind {
	unw_addr_space_t space;
};

/* The memory that libunwind sees is the copied stack and one file. */
struct step {
	const struct sample *sample;
	const struct mapping *mapping;
	uint64_t bias; /* from the file's addresses to the process's */
	struct registers registers;
	bool left_the_copy;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	const struct step *step = context;
	const struct fde_table *fdes = &step->mapping->image->fdes;
	unw_dyn_info_t table = {
		.start_ip = step->mapping->start,
		.end_ip = step->mapping->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti.segbase = fdes->base + step->bias,
		.u.rti.table_data = fdes->built ? BUILT_TABLE_ADDRESS : fdes->address + step->bias,
		.u.rti.table_len = fdes->count * sizeof(struct fde_entry) / sizeof(unw_word_t),
	};

	if (pc < table.start_ip || pc >= table.end_ip)
		return -UNW_EINVAL;
	/* On UNW_ENOINFO, libunwind would go on by guessing. */
	return dwarf_search_unwind_table(space, pc, &table, info, need_unwind_info, context) ?
		       -UNW_EINVAL :
		       0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *context)
{
	struct step *step = context;
	struct image *image = step->mapping->image;
	uint64_t offset, entry = (address - BUILT_TABLE_ADDRESS) / sizeof(struct fde_entry);

	if (write)
		return -UNW_EINVAL;
	if (sample_read_stack(step->sample, address, value))
		return 0;
	*value = 0;
	if (image->fdes.built && entry < image->fdes.count) {
		memcpy(value, &image->fdes.built[entry], sizeof(*value));
		return 0;
	}
	if (elf_layout_offset(&image->layout, address - step->bias, &offset))
		return image_read(image, offset, value, sizeof(*value)) ? 0 : -UNW_EINVAL;
	step->left_the_copy = true;
	return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
		      void *context)
{
	const struct step *step = context;

	if (write || number < 0 || number >= REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = step->registers.values[number];
	return 0;
}

static int access_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
			void *context)
{
	return -UNW_EBADREG;
}

struct libunwind *libunwind_new(void)
{
	struct libunwind *libunwind = xcalloc(1, sizeof(*libunwind));
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg,
				      .access_fpreg = access_fpreg };

	libunwind->space = unw_create_addr_space(&accessors, 0);
	if (!libunwind->space)
		abort();
	/* Its cache goes by address, and all processes share this one space. */
	unw_set_caching_policy(libunwind->space, UNW_CACHE_NONE);
	return libunwind;
}

void libunwind_free(struct libunwind *libunwind)
{
	if (libunwind)
		unw_destroy_addr_space(libunwind->space);
	free(libunwind);
}

int libunwind_step(struct libunwind *libunwind, const struct sample *sample,
		   const struct mapping *mapping, uint64_t address, struct registers *registers)
{
	struct step step = { sample, mapping, .registers = *registers };
	struct image *image = mapping->image;
	unw_cursor_t cursor;
	uint64_t in_file;

	if (!image_reach(image, task_of(&sample->header), mapping->start, mapping->end) ||
	    !elf_layout_address(&image->layout, address - mapping->start + mapping->offset,
				&in_file))
		return -ENOENT;
	fde_table_prepare(image);
	step.bias = address - in_file;
	/* A new cursor looks its pc up as it is, not one before it. */
	step.registers.values[REGISTER_PC] = address;
	if (unw_init_remote(&cursor, libunwind->space, &step) || unw_step(&cursor) < 0)
		return step.left_the_copy ? -ERANGE : -EINVAL;

	/* One that cannot be recovered keeps its value, as under a simple rule. */
	for (int number = 0; number < REGISTER_COUNT; number++) {
		unw_word_t value;

		if (!unw_get_reg(&cursor, number, &value))
			registers->values[number] = value;
	}
	return 0;
}
