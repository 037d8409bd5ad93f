#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "profile/symbolize.h"
#include "profile/symbols/worker.h"

struct local_source {
	struct table_source source;
	const char *spare_dir;
	const struct symbol_options *options;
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

static int find_local(struct table_source *source, const char *build_id, const char *path,
		      struct address_table **out, struct error *error)
{
	const struct local_source *local = (const struct local_source *)source;
	struct error cause = {};

	if (!build_id_is_valid(build_id))
		return 0;

	AUTO_CLOSE int fd = open_build(path, build_id);
	struct worker_job job = { fd, build_id, fd < 0 ? NULL : path };
	if (fd < 0 && local->spare_dir) {
		AUTO_FREE char *spare = xasprintf("%s/%s", local->spare_dir, build_id);

		job.fd = fd = open_build(spare, build_id);
	}
	if (worker_read(local->options, &job, out, &cause))
		log_warn("the functions of %s stay unnamed: %s", path, cause.text);
	return 0;
}

int symbolize_local(const struct profile *in, const char *spare_dir,
		    const struct symbol_options *options, struct profile **out, struct error *error)
{
	struct local_source local = { { find_local }, spare_dir, options };

	return symbolize(in, &local.source, out, error);
}
