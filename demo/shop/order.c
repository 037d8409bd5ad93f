#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shop.h"

bool parse_order(const char *text, struct order *order)
{
	for (order->count = 0; *text && order->count < MAX_LINES; order->count++) {
		struct line *line = &order->lines[order->count];
		size_t length = strcspn(text, "=");
		char *end;

		if (length >= CODE_SIZE || !text[length])
			return false;
		memcpy(line->code, text, length);
		line->code[length] = '\0';
		line->quantity = strtol(text + length + 1, &end, 10);
		text = end + (*end == '&');
	}
	return true;
}

bool price_order(struct order *order)
{
	order->total = 0;
	for (struct line *line = order->lines; line < order->lines + order->count; line++) {
		const struct product *product = find_product(line->code);

		if (!product)
			return false;
		line->cents = product->cents * line->quantity;
		order->total += line->cents;
	}
	return true;
}

size_t write_receipt(const struct order *order, char *out, size_t size)
{
	size_t used = 0;

	for (const struct line *line = order->lines; line < order->lines + order->count; line++)
		used += snprintf(out + used, size - used, "%-12s %3ld %8.2f\n", line->code,
				 line->quantity, (double)line->cents / 100);
	return used + snprintf(out + used, size - used, "Total %.2f\n", (double)order->total / 100);
}
