/* The collectors that an agent may send to, and which of them it uses. */
#pragma once

#include "base/settings.h"

/* const char *: one address, or several with commas between. */
setting_parser parse_collectors;

/* All zeros is empty. */
struct collectors {
	struct strtab urls; /* numbered from 1 */
	uint32_t home, current;
	int64_t return_ns;
};

/* Takes a text that parse_collectors has accepted. `random` spreads a fleet over the list. */
void collectors_set(struct collectors *collectors, const char *text, uint64_t random);
void collectors_clear(struct collectors *collectors);

/* The one to use now. A while after leaving its own, a host tries that one again. */
const char *collectors_choose(struct collectors *collectors, int64_t now_ns);
/* Turns to the next. */
void collectors_give_up(struct collectors *collectors, int64_t now_ns);
