/* Named texts, as in a query string, and their way into the structs of settings tables. */
#pragma once

#include "base/buf.h"
#include "base/settings.h"

struct parameter {
	const char *name, *value;
};

/* All zeros is empty. */
struct parameters {
	struct parameter *items;
	size_t count, capacity;
	struct strtab texts;
	LIST(void *) lists; /* the arrays that parse_list has made */
};

void parameters_clear(struct parameters *parameters);
/* Copies both texts. A NULL value adds nothing. */
void parameters_add(struct parameters *parameters, const char *name, const char *value);
/* The last value of that name, or NULL. */
const char *parameters_get(const struct parameters *parameters, const char *name);
/* Adds what the command line says about the table's settings, unless they have a value already. */
void parameters_add_given(struct parameters *parameters, const struct command_line *line,
			  const struct setting *table);

/*
 * Fills groups from their defaults and the parameters, which own what the fields point to.
 * -EINVAL names the parameter that is wrong, unknown or missing.
 */
int parameters_parse(struct parameters *parameters, const struct setting_group *groups,
		     struct error *error);
/* Appends "?name=value&..." with percent escapes, or nothing if there are none. */
void parameters_format(const struct parameters *parameters, struct buf *out);
