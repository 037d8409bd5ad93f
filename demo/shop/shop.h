/* A toy shop: it reads orders, prices them and writes receipts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CODE_SIZE 12
#define MAX_LINES 8
#define PRODUCTS 96

struct product {
	char code[CODE_SIZE];
	long cents;
};

struct order {
	struct line {
		char code[CODE_SIZE];
		long quantity, cents;
	} lines[MAX_LINES];
	int count;
	long total;
};

void load_catalog(void);
const struct product *find_product(const char *code);
bool parse_order(const char *text, struct order *order);
bool price_order(struct order *order);
size_t write_receipt(const struct order *order, char *out, size_t size);
