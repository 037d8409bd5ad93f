#include "agent/delivery/collectors.h"

#include <string.h>

#include "base/clock.h"
#include "base/http_client.h"
#include "base/text.h"

/* Otherwise a collector that was restarted would stay idle for good. */
#define AWAY_NS (600 * NS_PER_S)

int parse_collectors(const char *text, void *field, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *checked;

	for (char *rest = copy; rest;) {
		int err = parse_url(text_trim(strsep(&rest, ",")), &checked, error);

		if (err)
			return err;
	}
	*(const char **)field = text;
	return 0;
}

void collectors_set(struct collectors *collectors, const char *text, uint64_t random)
{
	AUTO_FREE char *copy = xstrdup(text);

	collectors_clear(collectors);
	for (char *rest = copy; rest;)
		strtab_add(&collectors->urls, text_trim(strsep(&rest, ",")));
	collectors->home = collectors->current =
		1 + (uint32_t)(random % collectors->urls.strings.count);
}

void collectors_clear(struct collectors *collectors)
{
	strtab_clear(&collectors->urls);
	*collectors = (struct collectors){};
}

const char *collectors_choose(struct collectors *collectors, int64_t now_ns)
{
	if (now_ns >= collectors->return_ns)
		collectors->current = collectors->home;
	return strtab_get(&collectors->urls, collectors->current);
}

void collectors_give_up(struct collectors *collectors, int64_t now_ns)
{
	collectors->current = collectors->current % (uint32_t)collectors->urls.strings.count + 1;
	collectors->return_ns = now_ns + AWAY_NS;
}
