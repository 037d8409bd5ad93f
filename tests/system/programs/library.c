/*
 * A library for dlopen. Built twice, with -Dwork=NAME, it has different names at equal addresses.
 */
#include "burn.h"

void enter(double seconds);

static FRAME void work(double seconds)
{
	BURN(seconds);
}

void enter(double seconds)
{
	work(seconds);
}
