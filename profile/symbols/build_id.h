/* The identity of a binary, on which agent and collector have to agree. It may never change. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define BUILD_ID_MIN_BYTES 8
#define BUILD_ID_MAX_BYTES 64
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX_BYTES + 1)

/*
 * In lower-case hexadecimal: the GNU build id; failing that a hash of Go's build id; failing that
 * a hash of the whole file. Reads with pread alone, so a file that shrinks meanwhile does no harm.
 * -ENOEXEC unless the file starts like ELF.
 */
int build_id_read(int fd, char out[BUILD_ID_TEXT_SIZE], struct error *error);
/* Whether text could have come from build_id_read, and so is safe in a path. */
bool build_id_is_valid(const char *text);
