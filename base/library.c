#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *const *files, const char *package,
		 const struct library_symbol *symbols, struct error *error)
{
	void *library = NULL;

	for (const char *const *file = files; *file && !library; file++)
		library = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return error_set(error, -ENOPKG, "cannot load %s; install the package %s (%s)",
				 files[0], package, dlerror());
	for (; symbols->name; symbols++) {
		void *address = dlsym(library, symbols->name);

		if (!address)
			return error_set(error, -ENOPKG, "%s lacks %s; install a later %s",
					 files[0], symbols->name, package);
		memcpy(symbols->slot, &address, sizeof(address));
	}
	return 0;
}
