#include "mark.h"

void restock(void);
void never_called(void);

APART static void step(void)
{
	MARK("step|stock.c");
}

APART void restock(void)
{
	step();
	MARK("restock");
}

/* --gc-sections drops this, and leaves its debug information to claim the lowest addresses. */
void never_called(void)
{
	__asm__ volatile(".fill 65536, 1, 0x90");
}
