#include "base/strtab.h"

#include <string.h>

#include "base/hash.h"

void strtab_clear(struct strtab *table)
{
	LIST_EACH(string, &table->strings)
		free(*string);
	free(table->strings.items);
	idmap_clear(&table->by_hash);
	*table = (struct strtab){};
}

uint32_t strtab_add(struct strtab *table, const char *text)
{
	return text ? strtab_add_span(table, text, strlen(text)) : 0;
}

uint32_t strtab_add_span(struct strtab *table, const char *text, size_t length)
{
	length = length ? strnlen(text, length) : 0;
	if (!length)
		return 0;

	uint32_t next = (uint32_t)strtab_count(table);
	for (uint64_t hash = hash_bytes(text, length, 0);; hash++) {
		uint32_t number = idmap_add(&table->by_hash, hash, next);

		if (number == next) {
			*LIST_ADD(&table->strings) = xstrndup(text, length);
			return number;
		}
		const char *known = strtab_get(table, number);
		if (!strncmp(known, text, length) && !known[length])
			return number;
	}
}
