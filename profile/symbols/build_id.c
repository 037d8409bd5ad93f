#include "profile/symbols/build_id.h"

#include <elf.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/mem.h"

#define NOTE_BYTES 4096
#define CHUNK_BYTES (128u << 10)
/* Notes are among the first headers; the bound keeps a damaged count cheap. */
#define MAX_HEADERS 256
#define GO_NOTE_BUILD_ID 4
/* Go's own ids are four hashes of 20 characters. Build systems put in short constants instead. */
#define GO_ID_MIN_BYTES 41

struct notes {
	char gnu[BUILD_ID_TEXT_SIZE], go[HASH128_TEXT_SIZE];
};

static bool is_all_zeros(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static void read_notes(int fd, uint64_t offset, uint64_t size, uint64_t align, struct notes *notes)
{
	uint8_t bytes[NOTE_BYTES];
	ssize_t got = pread(fd, bytes, MIN(size, sizeof(bytes)), (off_t)offset);
	struct cursor in = cursor_new(bytes, got > 0 ? got : 0);
	size_t mask = align == 8 ? 7 : 3;

	while (cursor_left(&in)) {
		uint32_t owner_size = cursor_u32(&in), id_size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		const uint8_t *owner = cursor_bytes(&in, owner_size);

		cursor_bytes(&in, -cursor_offset(&in) & mask);
		const uint8_t *id = cursor_bytes(&in, id_size);
		if (!owner || !id || in.failed)
			return;
		if (type == NT_GNU_BUILD_ID && owner_size == 4 && !memcmp(owner, "GNU", 4) &&
		    id_size >= BUILD_ID_MIN_BYTES && id_size <= BUILD_ID_MAX_BYTES &&
		    !is_all_zeros(id, id_size))
			hex_format(id, id_size, notes->gnu);
		if (type == GO_NOTE_BUILD_ID && owner_size >= 3 && !memcmp(owner, "Go", 3) &&
		    id_size >= GO_ID_MIN_BYTES) {
			struct hash128 hash = hash_wide(id, id_size, 0);

			hex_format(hash.bytes, sizeof(hash.bytes), notes->go);
		}
		cursor_bytes(&in, -cursor_offset(&in) & mask);
	}
}

static bool read_header(int fd, uint64_t table, size_t index, void *out, size_t size)
{
	return index < MAX_HEADERS &&
	       pread(fd, out, size, (off_t)(table + index * size)) == (ssize_t)size;
}

/* Sections come first: a debug file's segments may point at bytes that it no longer has. */
static void find_notes(int fd, const Elf64_Ehdr *file, struct notes *notes)
{
	Elf64_Shdr section;
	Elf64_Phdr segment;

	for (size_t i = 0; i < file->e_shnum && !*notes->gnu &&
			   read_header(fd, file->e_shoff, i, &section, sizeof(section));
	     i++)
		if (section.sh_type == SHT_NOTE)
			read_notes(fd, section.sh_offset, section.sh_size, section.sh_addralign,
				   notes);
	for (size_t i = 0; i < file->e_phnum && !*notes->gnu &&
			   read_header(fd, file->e_phoff, i, &segment, sizeof(segment));
	     i++)
		if (segment.p_type == PT_NOTE)
			read_notes(fd, segment.p_offset, segment.p_filesz, segment.p_align, notes);
}

DEFINE_AUTO(hash_state, XXH3_state_t, XXH3_freeState)

static int hash_content(int fd, char *out, struct error *error)
{
	AUTO(hash_state) XXH3_state_t *state = XXH3_createState();
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_BYTES);
	XXH128_canonical_t hash;
	ssize_t got;

	if (!state)
		abort();
	XXH3_128bits_reset(state);
	for (off_t at = 0; (got = pread(fd, chunk, CHUNK_BYTES, at)) > 0; at += got)
		XXH3_128bits_update(state, chunk, got);
	if (got < 0)
		return error_from_errno(error, "cannot read the file");
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
	hex_format(hash.digest, sizeof(hash.digest), out);
	return 0;
}

int build_id_read(int fd, char out[BUILD_ID_TEXT_SIZE], struct error *error)
{
	struct notes notes = {};
	Elf64_Ehdr file;
	ssize_t got = pread(fd, &file, sizeof(file), 0);

	if (got < 0)
		return error_from_errno(error, "cannot read the file");
	if (got != sizeof(file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return error_set(error, -ENOEXEC, "not an ELF file");
	if (file.e_ident[EI_CLASS] == ELFCLASS64 && file.e_ident[EI_DATA] == ELFDATA2LSB)
		find_notes(fd, &file, &notes);

	const char *id = *notes.gnu ? notes.gnu : notes.go;
	if (!*id)
		return hash_content(fd, out, error);
	memcpy(out, id, strlen(id) + 1);
	return 0;
}

bool build_id_is_valid(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdef");

	return !text[digits] && digits % 2 == 0 && digits >= 2 * BUILD_ID_MIN_BYTES &&
	       digits <= 2 * BUILD_ID_MAX_BYTES;
}
