/*
 * The cause of a failure in words. Functions return 0 or a negative errno; those that know more
 * than the number also fill an error, and the layer that decides what to do logs it or replies
 * with it, once.
 */
#pragma once

#include <errno.h>

struct error {
	char text[768];
};

/* Each returns err, and accepts a NULL error. */
#define error_set(error, err, ...) (error_format(error, __VA_ARGS__), (err))
/* Puts "CONTEXT: " in front of the present text. */
#define error_wrap(error, err, ...) (error_prefix(error, __VA_ARGS__), (err))

void error_format(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void error_prefix(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Sets "TEXT: strerror(errno)" and returns -errno. */
int error_from_errno(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
