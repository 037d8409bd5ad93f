/* The places are those of "Debugging Information in Separate Files" for GDB. */
#include "profile/symbols/debug_files.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <libgen.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "profile/symbols/build_id.h"

#define CHUNK_BYTES (1u << 20)
/* MiniDebugInfo is a symbol table alone: a browser's has 30 MB. */
#define MINI_MAX_BYTES (512u << 20)

/* A debug link's checksum is the only tie to a binary without a build id. */
struct wanted {
	const char *build_id;
	const uint32_t *checksum;
};

static bool has_checksum(int fd, uint32_t checksum)
{
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_BYTES);
	uLong sum = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, chunk, CHUNK_BYTES, at)) > 0; at += got)
		sum = crc32(sum, chunk, got);
	return !got && sum == checksum;
}

/* Returns fd, or closes it and returns -1. */
static int keep_if_wanted(int fd, struct wanted wanted)
{
	char build_id[BUILD_ID_TEXT_SIZE];
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && !build_id_read(fd, build_id, NULL) &&
	    (!strcmp(build_id, wanted.build_id) ||
	     (wanted.checksum && has_checksum(fd, *wanted.checksum))))
		return fd;
	close(fd);
	return -1;
}

/* Takes over path. */
static int open_wanted(char *path, struct wanted wanted)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	free(path);
	return keep_if_wanted(fd, wanted);
}

char *debug_file_path(const char *debug_dir, const char *build_id)
{
	return xasprintf("%s/.build-id/%.2s/%s.debug", debug_dir, build_id, build_id + 2);
}

static int open_installed(const struct debug_search *search, const char *build_id)
{
	if (!search->debug_dir)
		return -1;
	return open_wanted(debug_file_path(search->debug_dir, build_id),
			   (struct wanted){ build_id });
}

static int download(const struct debug_search *search, const char *build_id,
		    __typeof__(debuginfod_find_debuginfo) *find)
{
	debuginfod_client *client = search->use_debuginfod ? debuginfod_begin() : NULL;

	if (!client)
		return -1;

	int fd = find(client, (const unsigned char *)build_id, 0, NULL);
	debuginfod_end(client);
	return keep_if_wanted(fd, (struct wanted){ build_id });
}

static int open_linked(const struct debug_search *search, const char *build_id,
		       const struct elf_file *binary)
{
	struct cursor link = elf_file_bytes(binary, ".gnu_debuglink");
	const char *name = cursor_string(&link);
	AUTO_FREE char *real_path = realpath(search->path, NULL);

	cursor_bytes(&link, -cursor_offset(&link) % 4);
	uint32_t checksum = cursor_u32(&link);
	if (link.failed || !real_path || strchr(name, '/'))
		return -1;

	char *own_name = strrchr(real_path, '/');
	*own_name++ = 0;

	const char *folder = real_path;
	struct wanted wanted = { build_id, &checksum };
	int fd = open_wanted(xasprintf("%s/.debug/%s", folder, name), wanted);

	if (fd < 0 && search->debug_dir)
		fd = open_wanted(xasprintf("%s%s/%s", search->debug_dir, folder, name), wanted);
	if (fd < 0 && strcmp(name, own_name) != 0)
		fd = open_wanted(xasprintf("%s/%s", folder, name), wanted);
	return fd;
}

int debug_file_open(const struct debug_search *search, const char *build_id,
		    const struct elf_file *binary)
{
	int fd = open_installed(search, build_id);

	if (fd < 0 && binary && search->path)
		fd = open_linked(search, build_id, binary);
	return fd < 0 ? download(search, build_id, debuginfod_find_debuginfo) : fd;
}

static int open_shared_by_name(const struct debug_search *search, const char *name,
			       struct wanted wanted)
{
	const char *installed = strstr(name, "/.dwz/");
	int fd = -1;

	if (installed && search->debug_dir && !strstr(installed, ".."))
		fd = open_wanted(xasprintf("%s%s", search->debug_dir, installed), wanted);
	if (fd >= 0 || !search->path)
		return fd;

	AUTO_FREE char *path = xstrdup(search->path);
	return open_wanted(*name == '/' ? xstrdup(name) : xasprintf("%s/%s", dirname(path), name),
			   wanted);
}

int debug_file_open_shared(const struct debug_search *search, const struct elf_file *file)
{
	struct cursor link = elf_file_bytes(file, ".gnu_debugaltlink");
	const char *name = cursor_string(&link);
	char build_id[BUILD_ID_TEXT_SIZE];

	if (cursor_left(&link) < BUILD_ID_MIN_BYTES || cursor_left(&link) > BUILD_ID_MAX_BYTES)
		return -1;
	hex_format(link.at, cursor_left(&link), build_id);

	int fd = open_installed(search, build_id);
	if (fd < 0)
		fd = open_shared_by_name(search, name, (struct wanted){ build_id });
	return fd < 0 ? download(search, build_id, debuginfod_find_debuginfo) : fd;
}

int debug_file_open_binary(const struct debug_search *search, const char *build_id)
{
	return download(search, build_id, debuginfod_find_executable);
}

bool debug_file_unpack_mini(const struct elf_file *binary, struct buf *out)
{
	struct cursor packed = elf_file_bytes(binary, ".gnu_debugdata");
	lzma_stream stream = { .next_in = packed.at, .avail_in = cursor_left(&packed) };

	if (!stream.avail_in)
		return false;

	lzma_ret result = lzma_stream_decoder(&stream, MINI_MAX_BYTES, 0);
	while (result == LZMA_OK && out->size < MINI_MAX_BYTES) {
		stream.next_out = buf_reserve(out, CHUNK_BYTES);
		stream.avail_out = CHUNK_BYTES;
		result = lzma_code(&stream, LZMA_FINISH);
		out->size += CHUNK_BYTES - stream.avail_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}
