/* The typed columns of a table, and the values in one of its rows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_type {
	COLUMN_TEXT,
	COLUMN_TEXTS, /* a list, whose items are never null */
	COLUMN_INTEGER,
	COLUMN_NUMBER,
	COLUMN_BOOLEAN,
	COLUMN_TIME,
};

struct column {
	const char *name; /* letters, digits and underscores */
	enum column_type type;
	bool is_required; /* never null */
};

/* The column's type says which member counts. All zeros is null. */
struct value {
	bool is_set;
	union {
		const char *text;
		struct {
			const char *const *items;
			size_t count;
		} texts;
		int64_t integer; /* also a time, in Unix seconds */
		double number;
		bool boolean;
	};
};

/* Null for NULL. */
static inline struct value value_text(const char *text)
{
	return (struct value){ text != NULL, .text = text };
}

static inline struct value value_texts(const char *const *items, size_t count)
{
	return (struct value){ true, .texts = { items, count } };
}

static inline struct value value_integer(int64_t integer)
{
	return (struct value){ true, .integer = integer };
}

/* Null unless finite. */
static inline struct value value_number(double number)
{
	return (struct value){ __builtin_isfinite(number), .number = number };
}

static inline struct value value_boolean(bool boolean)
{
	return (struct value){ true, .boolean = boolean };
}
