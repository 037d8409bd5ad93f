#include "mark.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

APART void mark(const char *functions)
{
	unsigned long call = (unsigned long)__builtin_return_address(0) - 1;
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096], *at;

	while (maps && fgets(line, sizeof(line), maps)) {
		unsigned long start = strtoul(line, &at, 16), end = strtoul(at + 1, &at, 16);
		unsigned long offset = strtoul(strchr(at + 1, ' '), NULL, 16);

		if (start <= call && call < end)
			printf("%lx\t%s\n", call - start + offset, functions);
	}
	if (!maps || fclose(maps) || fflush(stdout))
		abort();
}
