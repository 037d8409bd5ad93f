/* The doctor's results, in the order in which they were found. All zeros is an empty one. */
#pragma once

#include "base/mem.h"

enum verdict { VERDICT_OK, VERDICT_SKIPPED, VERDICT_WARNING, VERDICT_FAILED, VERDICT_COUNT };

struct check {
	const char *name; /* scripts rely on it */
	enum verdict verdict;
	char *detail;
	char *fix; /* NULL unless it is a warning or has failed */
};

struct checkup {
	struct check *items;
	size_t count, capacity;
};

void checkup_clear(struct checkup *checkup);
/* name has to outlive the checkup; fix is copied. The format gives the detail. */
void checkup_add(struct checkup *checkup, const char *name, enum verdict verdict, const char *fix,
		 const char *format, ...) __attribute__((format(printf, 5, 6)));
#define checkup_pass(checkup, name, ...) checkup_add(checkup, name, VERDICT_OK, NULL, __VA_ARGS__)
#define checkup_skip(checkup, name, ...) \
	checkup_add(checkup, name, VERDICT_SKIPPED, NULL, __VA_ARGS__)
size_t checkup_count(const struct checkup *checkup, enum verdict verdict);

void checkup_print(const struct checkup *checkup);
void checkup_print_json(const struct checkup *checkup);
