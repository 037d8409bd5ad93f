/* A fuzz target is a file that defines fuzz_seed and fuzz_one. driver.c ties it to libFuzzer. */
#pragma once

#include <assert.h>
#include <string.h>

#include "base/buf.h"
#include "profile/profile.h"

/* Adds valid inputs to start from. */
void fuzz_seed(void);
/* Aborts if the code under test breaks its contract. */
void fuzz_one(const uint8_t *data, size_t size);

void fuzz_add(const void *data, size_t size);
void fuzz_add_text(const char *text);
/* Puts data in the target's scratch file and returns its path. */
const char *fuzz_file(const void *data, size_t size);
/* What a reader accepted has to survive being named, written and read again, with its CPU time. */
void fuzz_check_profile(const struct profile *profile);
