#include <stdio.h>
#include <string.h>

#include "shop.h"

static struct product catalog[PRODUCTS];

void load_catalog(void)
{
	for (int i = 0; i < PRODUCTS; i++) {
		snprintf(catalog[i].code, CODE_SIZE, "SKU-%04d", i);
		catalog[i].cents = 199 + 37 * i;
	}
}

const struct product *find_product(const char *code)
{
	int low = 0, high = PRODUCTS;

	while (low < high) {
		int middle = (low + high) / 2;
		int order = strcmp(code, catalog[middle].code);

		if (!order)
			return &catalog[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}
