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
/* Appends, with only their names, the services in which any of the functions has been sampled. */
int store_find_services(struct store *store, const uint64_t *functions, size_t count,
			struct service_list *out, struct error *error);
void service_list_clear(struct service_list *list);

/* A release is known from its samples, from `release add`, or both. */
struct release {
	const char *service, *name;
	const char *repo;	       /* an absolute path or a URL; NULL if not registered */
	const char *commit;	       /* the full hash; NULL if not known */
	int64_t first_seen, last_seen; /* as for a service; they outlive the samples */
	const char *source;	       /* what named it in its latest samples; may be "" */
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

/* What `release add` says. */
struct registration {
	const char *service, *release;
	const char *repo, *commit;    /* each replaces what was known, unless it is NULL */
	const char *const *build_ids; /* lower-case hexadecimal; added to the earlier ones */
	size_t build_id_count;
};

/* Before or after the release's samples. Check the names with ingest_check_label first. */
int store_register_release(struct store *store, const struct registration *registration,
			   struct error *error);
/*
 * Appends, with only their services and names, the releases for which this build id was registered,
 * the latest registration first. Here and for the quality of symbols, another handle's write may
 * show only after a second, or after this one's next store_append.
 */
int store_find_build(struct store *store, const char *build_id, struct release_list *out,
		     struct error *error);

/* Numbers of samples, as agents count them. */
struct sample_losses {
	uint64_t lost, truncated, unnamed;
};

/* The counts run from the host's first window on. */
struct host {
	const char *name;
	int64_t last_seen;
	uint64_t windows, samples;
	struct sample_losses losses;
	uint64_t recent_samples,
		recent_lost; /* each window shrinks the earlier ones' by a quarter */
};

struct window;

/* For back ends: adds a new window to its host's counts. */
void host_count_window(struct host *host, const struct window *window);

struct host_list {
	struct host *items;
	size_t count, capacity;
	struct strtab texts;
};

/* The hosts with a window that ended at `since` or later, sorted by name. */
int store_list_hosts(struct store *store, int64_t since, struct host_list *out,
		     struct error *error);
void host_list_clear(struct host_list *list);

struct function_list {
	struct function *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Appends one function for each id, in the same order. An unknown id is named FRAME_UNKNOWN. */
int store_get_functions(struct store *store, const uint64_t *ids, size_t count,
			struct function_list *out, struct error *error);

enum name_match {
	NAME_EQUALS,
	NAME_CONTAINS, /* in either case; this one looks at every function */
};

/* Appends at most `limit` functions, the shortest names first. */
int store_find_functions(struct store *store, const char *name, enum name_match match, size_t limit,
			 struct function_list *out, struct error *error);
/* Appends a copy, whose strings belong to the list. */
void function_list_add(struct function_list *list, const struct function *function);
void function_list_clear(struct function_list *list);
