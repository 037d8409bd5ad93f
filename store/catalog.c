/* The lists of store/catalog.h, which every back end fills. */
#include "store/catalog.h"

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
