#include "agent/process/image.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/limits.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/limits.h"

#define PAGE_BYTES 4096
#define PAGE_SLOTS 256
#define VDSO_PATH "[vdso]"
/* Go's build information lists every dependency; a package note is a line of JSON. */
#define CLAIM_MAX_BYTES (256u << 10)

struct page {
	uint32_t serial, size;
	uint64_t number;
};

struct images {
	struct image *by_version; /* in order of last use */
	struct image *vdso;
	uint32_t last_serial;
	struct page pages[PAGE_SLOTS];
	uint8_t page_bytes[PAGE_SLOTS][PAGE_BYTES];
};

static void image_free(struct image *image)
{
	fd_close(&image->fd);
	elf_layout_clear(&image->layout);
	claim_clear(&image->go);
	claim_clear(&image->package);
	free(image->fdes.built);
	free(image->path);
	free(image);
}

static void read_claim(struct image *image, const struct elf_range *section,
		       void (*parse)(const void *, size_t, struct claim *), struct claim *out)
{
	size_t size = MIN(section->size, CLAIM_MAX_BYTES);
	AUTO_FREE void *bytes = size ? xmalloc(size) : NULL;

	if (bytes)
		parse(bytes, image_read(image, section->offset, bytes, size), out);
}

/* Takes over fd. */
static struct image *image_new(struct images *images, int fd, const char *path)
{
	struct image *image = xcalloc(1, sizeof(*image));

	*image = (struct image){ .serial = ++images->last_serial,
				 .path = xstrdup(path),
				 .owner = images,
				 .fd = fd,
				 .was_read = true };
	if (fd < 0 || elf_layout_read(fd, &image->layout) ||
	    build_id_read(fd, image->build_id, NULL)) {
		log_debug("%s cannot be read as a binary", path);
		image_free(image);
		return NULL;
	}
	read_claim(image, &image->layout.go_build_info, claim_from_go, &image->go);
	read_claim(image, &image->layout.package_note, claim_from_package_note, &image->package);
	return image;
}

/* Every 64-bit process has the same vDSO as the agent. Its section headers come last. */
static struct image *copy_vdso(struct images *images)
{
	const Elf64_Ehdr *file = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = file ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && fd_write_all(fd, file, file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr)))
		fd_close(&fd);
	return image_new(images, fd, VDSO_PATH);
}

struct images *images_new(void)
{
	struct images *images = xcalloc(1, sizeof(*images));

	images->vdso = copy_vdso(images);
	return images;
}

void images_free(struct images *images)
{
	if (!images)
		return;

	struct image *image = images->by_version;
	HASH_CLEAR(hh, images->by_version);
	for (struct image *next; image; image = next) {
		next = image->hh.next;
		image_free(image);
	}
	if (images->vdso)
		image_free(images->vdso);
	free(images);
}

static struct file_version version_of(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      status->st_ctim };
}

struct image *images_get(struct images *images, const struct mapped_file *file)
{
	struct image *image;
	struct stat status;

	if (!strcmp(file->path, VDSO_PATH))
		return file->start > UINT32_MAX ? image_hold(images->vdso) : NULL;

	AUTO_CLOSE int found = file->inode ? mapped_file_find(file, &status) : -1;
	if (found < 0 || (uint64_t)status.st_size > LIMIT_BINARY_BYTES)
		return NULL;
	struct file_version version = version_of(&status);
	HASH_FIND(hh, images->by_version, &version, sizeof(version), image);
	if (image)
		HASH_DEL(images->by_version, image);
	else
		image = image_new(images, mapped_file_open(found), file->path);
	if (!image)
		return NULL;

	/* The process may be gone, and the file deleted, by the time its samples are unwound. */
	if (image->fd < 0)
		image->fd = mapped_file_open(found);
	image->was_read = true;
	image->version = version;
	HASH_ADD(hh, images->by_version, version, sizeof(version), image);
	return image_hold(image);
}

size_t images_sweep(struct images *images, int64_t now_ns)
{
	struct image *image, *next;
	size_t idle = 0;

	HASH_ITER(hh, images->by_version, image, next)
	{
		if (image->was_read)
			image->read_ns = now_ns;
		else if (now_ns - image->read_ns >= AGENT_DESCRIPTOR_IDLE_NS)
			fd_close(&image->fd);
		image->was_read = false;
		idle += !image->references;
	}
	HASH_ITER(hh, images->by_version, image, next)
	{
		if (image->references)
			continue;
		/* An index can take megabytes, and is quickly built again. */
		if (image->fd < 0 && image->fdes.built) {
			free(image->fdes.built);
			image->fdes = (struct fde_table){};
		}
		if (idle <= AGENT_MAX_IDLE_IMAGES)
			continue;
		idle--;
		HASH_DEL(images->by_version, image);
		image_free(image);
	}
	return HASH_COUNT(images->by_version);
}

struct image *image_hold(struct image *image)
{
	if (image)
		image->references++;
	return image;
}

void image_release(struct image *image)
{
	if (image)
		image->references--;
}

/* Deleting, renaming or linking a file changes its version too, but not its build id. */
static bool has_same_content(const struct image *image, int fd, const struct stat *status)
{
	struct file_version version = version_of(status);
	char build_id[BUILD_ID_TEXT_SIZE];

	return !memcmp(&version, &image->version, sizeof(version)) ||
	       (version.size == image->version.size && !build_id_read(fd, build_id, NULL) &&
		!strcmp(build_id, image->build_id));
}

bool image_reach(struct image *image, struct task task, uint64_t start, uint64_t end)
{
	struct stat status;

	if (image->fd >= 0)
		return true;

	struct mapped_file file = { image->path, image->version.inode, start, end,
				    task_live_thread(task) };
	AUTO_CLOSE int found = mapped_file_find(&file, &status);
	image->fd = found < 0 ? -1 : mapped_file_open(found);
	if (image->fd >= 0 && !has_same_content(image, image->fd, &status))
		fd_close(&image->fd);
	image->was_read = true;
	return image->fd >= 0;
}

static const uint8_t *read_page(struct image *image, uint64_t number, size_t *size)
{
	size_t slot = (number + image->serial * 97) % PAGE_SLOTS;
	struct page *page = &image->owner->pages[slot];
	uint8_t *bytes = image->owner->page_bytes[slot];

	if (page->serial != image->serial || page->number != number) {
		ssize_t got = pread(image->fd, bytes, PAGE_BYTES, (off_t)(number * PAGE_BYTES));

		*page = got > 0 ? (struct page){ image->serial, got, number } : (struct page){};
		image->was_read = true;
	}
	*size = page->size;
	return bytes;
}

size_t image_read(struct image *image, uint64_t offset, void *out, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t page_size, within = (offset + done) % PAGE_BYTES;
		const uint8_t *page = read_page(image, (offset + done) / PAGE_BYTES, &page_size);

		if (within >= page_size)
			break;
		size_t part = MIN(size - done, page_size - within);
		memcpy((uint8_t *)out + done, page + within, part);
		done += part;
	}
	return done;
}

bool image_read_address(struct image *image, uint64_t address, void *out, size_t size)
{
	uint64_t offset;

	return elf_layout_offset(&image->layout, address, &offset) &&
	       image_read(image, offset, out, size) == size;
}
