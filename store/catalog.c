/* The lists of store/catalog.h, which every back end fills. */
#include "store/catalog.h"

#include "store/windows.h"

/* Of one window. Keeps a host's running counts far from 2^63, which a store may refuse. */
#define MAX_COUNT (UINT64_C(1) << 32)

#define DEFINE_LIST_CLEAR(noun)              \
	void noun##_clear(struct noun *list) \
	{                                    \
		free(list->items);           \
		strtab_clear(&list->texts);  \
		*list = (struct noun){};     \
	}

DEFINE_LIST_CLEAR(service_list)
DEFINE_LIST_CLEAR(release_list)
DEFINE_LIST_CLEAR(host_list)
DEFINE_LIST_CLEAR(function_list)

void function_list_add(struct function_list *list, const struct function *function)
{
	struct function copy = *function;

	copy.name = strtab_keep(&list->texts, function->name);
	copy.variant = strtab_keep(&list->texts, function->variant);
	copy.file = strtab_keep(&list->texts, function->file);
	copy.module = strtab_keep(&list->texts, function->module);
	*LIST_ADD(list) = copy;
}

void host_count_window(struct host *host, const struct window *window)
{
	uint64_t samples = 0, lost = MIN(window->losses.lost, MAX_COUNT);

	LIST_EACH(slice, &window->slices)
		samples += slice->samples;
	samples = MIN(samples, MAX_COUNT);
	host->last_seen = MAX(host->last_seen, window->end);
	host->windows++;
	host->samples += samples;
	host->losses.lost += lost;
	host->losses.truncated += MIN(window->losses.truncated, MAX_COUNT);
	host->losses.unnamed += MIN(window->losses.unnamed, MAX_COUNT);
	host->recent_samples = host->recent_samples * 3 / 4 + samples;
	host->recent_lost = host->recent_lost * 3 / 4 + lost;
}
