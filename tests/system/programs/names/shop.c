#include "mark.h"

void restock(void);

static INLINED void tax(void)
{
	MARK("checkout;price;tax");
}

static INLINED void price(void)
{
	tax();
	MARK("checkout;price");
}

APART static void checkout(void)
{
	price();
	MARK("checkout");
}

/* stock.c has one of this name too. */
APART static void step(void)
{
	MARK("step|shop.c");
}

/* gcc makes discount.constprop.0 of this. */
APART static int discount(int total, int percent)
{
	MARK("discount");
	return total * percent / 100;
}

APART __attribute__((cold)) static void complain(void)
{
	MARK("complain");
}

/* gcc moves the branch to audit.cold. */
APART static void audit(int total)
{
	if (total > 0) {
		complain();
		MARK("audit");
	}
	MARK("audit");
}

int main(int argc, char **argv)
{
	checkout();
	step();
	restock();
	audit(discount(argc * 100, 20));
	MARK("main");
	return 0;
}
