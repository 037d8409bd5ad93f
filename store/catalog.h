/* What the sums are about: services, releases and functions. */
#pragma once

#include "base/strtab.h"
#include "profile/function.h"
#include "store/store.h"

struct service {
	const char *name;
	int64_t first_seen, last_seen; /* its first window's start, its last one's end; 0 if none */
	/* Differs from any earlier value once the service has new samples, releases or names. */
	uint64_t revision;
};

struct service_list {
	struct service *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Sorted by name. */
int store_list_services(struct store *store, struct service_list *out, struct error *error);
void service_list_clear(struct service_list *list);

/* A release is known from its samples, from `release add`, or both. */
struct release {
	const char *service, *name;
	const char *repo;	       /* an absolute path or a URL; NULL if not registered */
	const char *commit;	       /* the full hash; NULL if not known */
	int64_t first_seen, last_seen; /* as for a service; they outlive the samples */
};

struct release_list {
	struct release *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Sorted by service, first_seen and name. service may be NULL for all. */
int store_list_releases(struct store *store, const char *service, struct release_list *out,
			struct error *error);
void release_list_clear(struct release_list *list);

struct function_list {
	struct function *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Appends one function for each id, in the same order. An unknown id is named FRAME_UNKNOWN. */
int store_get_functions(struct store *store, const uint64_t *ids, size_t count,
			struct function_list *out, struct error *error);
void function_list_clear(struct function_list *list);
