#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "profile/symbolize.h"
#include "profile/symbols/worker.h"

/* With more than this, most belong to builds that will not run again. */
#define MAX_KNOWN_TABLES 64

struct local_source {
	struct table_source source;
	const char *spare_dir;
	const struct symbol_options *options;
	struct local_tables *known;
};

static int open_build(const char *path, const char *build_id)
{
	char found[BUILD_ID_TEXT_SIZE];
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || (!build_id_read(fd, found, NULL) && !strcmp(found, build_id)))
		return fd;
	close(fd);
	return -1;
}

static struct address_table *read_table(const struct local_source *local, const char *build_id,
					const char *path)
{
	AUTO_CLOSE int fd = open_build(path, build_id);
	struct worker_job job = { fd, build_id, fd < 0 ? NULL : path };
	struct address_table *table = NULL;
	struct error cause = {};

	if (fd < 0 && local->spare_dir) {
		AUTO_FREE char *spare = xasprintf("%s/%s", local->spare_dir, build_id);

		job.fd = fd = open_build(spare, build_id);
	}
	if (worker_read(local->options, &job, &table, &cause))
		log_warn("the functions of %s stay unnamed: %s", path, cause.text);
	return table;
}

static int find_local(struct table_source *source, const char *build_id, const char *path,
		      struct address_table **out, struct error *error)
{
	const struct local_source *local = (const struct local_source *)source;
	struct local_tables *known = local->known;

	if (!build_id_is_valid(build_id))
		return 0;

	/* A build id leaves out the symbol table, so files that differ only in names share one. */
	uint32_t position = idmap_add(&known->by_build, hash_text(path, hash_text(build_id, 0)),
				      (uint32_t)known->tables.count);
	if (position == known->tables.count)
		*LIST_ADD(&known->tables) = read_table(local, build_id, path);
	if (known->tables.items[position])
		*out = address_table_retain(known->tables.items[position]);
	return 0;
}

void local_tables_clear(struct local_tables *known)
{
	LIST_EACH(table, &known->tables)
		address_table_release(*table);
	free(known->tables.items);
	idmap_clear(&known->by_build);
	*known = (struct local_tables){};
}

int symbolize_local_again(const struct profile *in, const char *spare_dir,
			  const struct symbol_options *options, struct local_tables *known,
			  struct profile **out, struct error *error)
{
	struct local_source local = { { find_local }, spare_dir, options, known };

	if (known->tables.count > MAX_KNOWN_TABLES + in->modules.count)
		local_tables_clear(known);
	return symbolize(in, &local.source, out, error);
}

int symbolize_local(const struct profile *in, const char *spare_dir,
		    const struct symbol_options *options, struct profile **out, struct error *error)
{
	AUTO_CLEAR(local_tables) struct local_tables known = {};

	return symbolize_local_again(in, spare_dir, options, &known, out, error);
}
