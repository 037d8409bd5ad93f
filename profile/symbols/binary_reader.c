#include "profile/symbols/binary_reader.h"

#include "base/file.h"
#include "profile/symbols/dwarf_functions.h"
#include "profile/symbols/dwarf_sections.h"
#include "profile/symbols/go_module.h"
#include "profile/symbols/plt.h"

DEFINE_AUTO(dwarf, Dwarf, dwarf_end)

/* Those that were not found stay closed. */
struct files {
	struct elf_file main, debug, mini;
	int main_fd, debug_fd; /* -1 unless opened here */
	struct buf mini_bytes;
};

static void files_clear(struct files *files)
{
	elf_file_clear(&files->main);
	elf_file_clear(&files->debug);
	elf_file_clear(&files->mini);
	fd_close(&files->main_fd);
	fd_close(&files->debug_fd);
	buf_clear(&files->mini_bytes);
}

static int open_files(const struct binary_source *source, struct files *files, struct error *error)
{
	const struct debug_search *search = &source->search;
	int fd = source->fd;

	if (fd < 0)
		fd = files->main_fd = debug_file_open_binary(search, source->build_id);
	if (fd < 0)
		fd = files->main_fd = debug_file_open(search, source->build_id, NULL);
	if (fd < 0)
		return error_set(error, -ENOENT, "found no file of this build");

	int err = elf_file_open(&files->main, fd, error);
	if (err)
		return err;
	if (files->main.header.e_type != ET_EXEC && files->main.header.e_type != ET_DYN)
		return error_set(error, -ENOEXEC, "neither a linked program nor a shared library");
	if (files->main.has_code && !elf_file_has_dwarf(&files->main))
		files->debug_fd = debug_file_open(search, source->build_id, &files->main);
	if (files->debug_fd >= 0 && elf_file_open(&files->debug, files->debug_fd, NULL))
		elf_file_clear(&files->debug);
	if (debug_file_unpack_mini(&files->main, &files->mini_bytes) &&
	    elf_file_open_memory(&files->mini, files->mini_bytes.data, files->mini_bytes.size,
				 NULL))
		elf_file_clear(&files->mini);
	return 0;
}

static int open_dwarf(const struct elf_file *file, struct arena *arena, Dwarf **out,
		      struct error *error)
{
	int err = dwarf_sections_prepare(file, arena, error);

	if (!err && !(*out = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)))
		return error_set(error, -ENOEXEC, "%s", dwarf_errmsg(-1));
	return err;
}

static int cover_dwarf(const struct debug_search *search, struct dwarf_input input,
		       struct table_builder *builder, struct error *error)
{
	bool has_shared = elf_file_section(input.file, ".gnu_debugaltlink", NULL);
	AUTO_CLOSE int shared_fd = has_shared ? debug_file_open_shared(search, input.file) : -1;
	AUTO_CLEAR(elf_file) struct elf_file shared_file = {};
	AUTO_CLEAR(arena) struct arena arena = {};
	AUTO(dwarf) Dwarf *shared = NULL, *dwarf = NULL;
	int err = 0;

	/* Most names are in the shared file, and libdw would open whatever path the link holds. */
	if (has_shared && shared_fd < 0)
		return error_set(error, -ENOENT,
				 "the file that .gnu_debugaltlink names is missing");
	if (has_shared)
		err = elf_file_open(&shared_file, shared_fd, error) ?:
			      open_dwarf(&shared_file, &arena, &shared, error);
	err = err ?: open_dwarf(input.file, &arena, &dwarf, error);
	if (err)
		return err;
	if (shared)
		dwarf_setalt(dwarf, shared);
	input.dwarf = dwarf;
	input.follow_dwos = search->path;
	return dwarf_functions_cover(&input, builder) ? 0 : -ENODATA;
}

static enum table_level cover_all(const struct binary_source *source, const struct files *files,
				  struct table_builder *builder, struct error *remark)
{
	const struct elf_file *all[] = { &files->main, &files->debug, &files->mini };
	AUTO_CLEAR(elf_symbols) struct elf_symbols symbols = {};
	struct go_table go;
	bool has_go = go_module_find(&files->main, &go) && go_table_cover(&go, builder);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i]->elf)
			elf_symbols_read(&symbols, all[i]);
	elf_symbols_cover(&symbols, has_go, builder);
	plt_cover(&files->main, &symbols, builder);

	struct dwarf_input input = { .file = files->debug.elf ? &files->debug : &files->main,
				     .symbols = &symbols,
				     .skip_go = has_go };
	if (!source->skip_dwarf && elf_file_has_dwarf(input.file) &&
	    !cover_dwarf(&source->search, input, builder, remark))
		return TABLE_SOURCE;
	return has_go ? TABLE_GO : symbols.level;
}

int binary_read(const struct binary_source *source, struct address_table **out, struct error *error)
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();
	AUTO_CLEAR(files) struct files files = { .main_fd = -1, .debug_fd = -1 };
	int err = open_files(source, &files, error);

	if (err)
		return err;

	struct address_table *table = address_table_new();
	table->level = cover_all(source, &files, builder, error);
	elf_file_layout(&files.main, table);
	table_builder_finish(builder, table);
	*out = table;
	return 0;
}
