#include "tests/support/scratch_folder.h"

#include <unistd.h>

#include "tests/support/sample_store.h"

int scratch_folder_enter(void **state)
{
	*state = scratch_folder_new();
	return chdir(*state);
}

int scratch_folder_leave(void **state)
{
	scratch_folder_remove(*state);
	return chdir("/");
}
