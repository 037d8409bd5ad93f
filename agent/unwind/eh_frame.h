/* Finding a function's entry (FDE) in an image's .eh_frame. Addresses are the file's own. */
#pragma once

#include "agent/process/image.h"
#include "base/buf.h"
#include "base/cursor.h"

/* What functions have in common: a CIE. */
struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	uint8_t address_encoding;
	bool has_augmentation, is_signal_frame;
	struct cursor instructions;
};

struct fde {
	uint64_t start, end;
	struct cie cie;
	struct cursor instructions;
};

/* Holds the bytes that an fde's cursors point into, until it is used again. All zeros is empty. */
struct fde_reader {
	struct buf cie_bytes, fde_bytes;
};

void fde_reader_clear(struct fde_reader *reader);
/* Fills image->fdes unless that has been done. */
void fde_table_prepare(struct image *image);
/* False if no well-formed entry covers address. The image's descriptor has to be open. */
bool fde_find(struct fde_reader *reader, struct image *image, uint64_t address, struct fde *out);
