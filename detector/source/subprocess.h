/* Runs a helper program to its end, with no shell, no terminal and a deadline. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct subprocess {
	const char *const *argv;     /* looked up in PATH; ends with NULL */
	const char *const *settings; /* "NAME=value" sets and "NAME" unsets; NULL, or ends so */
	const char *input;	     /* standard input, which is a regular file */
	size_t input_size;
	int timeout_s;
};

/*
 * Appends standard output to out, unless that is NULL. -ENOENT if the program is not installed,
 * -ETIMEDOUT once it and its children were killed, -EIO with its complaint if it failed.
 */
int subprocess_run(const struct subprocess *subprocess, struct buf *out, struct error *error);
