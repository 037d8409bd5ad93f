/* Usage: shop SECONDS. Serves orders of its own making at a steady rate. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "shop.h"

#define ORDERS_IN_BATCH 500
#define PAUSE_US 5000

static void receive_order(char *out, size_t size)
{
	size_t used = 0;

	for (long lines = 1 + random() % MAX_LINES; lines; lines--)
		used += snprintf(out + used, size - used, "SKU-%04ld=%ld&", random() % PRODUCTS,
				 1 + random() % 5);
}

static bool handle_order(const char *request)
{
	struct order order;
	char receipt[512];

	return parse_order(request, &order) && price_order(&order) &&
	       write_receipt(&order, receipt, sizeof(receipt));
}

int main(int argc, char **argv)
{
	time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 10);
	char request[256];

	load_catalog();
	while (time(NULL) < end) {
		for (int i = 0; i < ORDERS_IN_BATCH; i++) {
			receive_order(request, sizeof(request));
			if (!handle_order(request))
				return 1;
		}
		usleep(PAUSE_US);
	}
	return 0;
}
