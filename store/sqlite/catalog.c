/* Services, releases, builds and hosts. */
#include "store/sqlite/tables.h"

#define SQL_RELEASE_COLUMNS "s.name, r.name, repo, commit_hash, first_seen, last_seen, source"

int64_t db_next_revision(struct db *db)
{
	db_run(db, "UPDATE store SET revision = revision + 1");
	return db_get(db, "SELECT revision FROM store");
}

static int64_t last_id(struct db *db)
{
	return sqlite3_last_insert_rowid(db->file);
}

struct release_ids db_touch_release(struct db *db, const char *service, const char *release,
				    int64_t revision)
{
	struct release_ids ids;

	ids.service = db_get(db, "SELECT id FROM services WHERE name = ?", TEXT(service));
	if (!ids.service && db_run(db, "INSERT INTO services (name) VALUES (?)", TEXT(service)))
		ids.service = last_id(db);
	db_run(db, "UPDATE services SET revision = ? WHERE id = ?", INT(revision),
	       INT(ids.service));

	ids.release = db_get(db, "SELECT id FROM releases WHERE service = ? AND name = ?",
			     INT(ids.service), TEXT(release));
	if (!ids.release && db_run(db, "INSERT INTO releases (service, name) VALUES (?, ?)",
				   INT(ids.service), TEXT(release)))
		ids.release = last_id(db);
	return ids;
}

int sqlite_list_services(struct db *db, struct service_list *out, struct error *error)
{
	db_begin(db, DB_READ);
	DB_EACH(row, db,
		"SELECT s.name, min(first_seen), max(last_seen), revision"
		" FROM services s JOIN releases r ON r.service = s.id GROUP BY s.name ORDER BY s.name")
		*LIST_ADD(out) = (struct service){ strtab_keep(&out->texts, rows_text(&row, 0)),
						   rows_int(&row, 1), rows_int(&row, 2),
						   (uint64_t)rows_int(&row, 3) };
	return db_end(db, error);
}

int sqlite_find_services(struct db *db, const uint64_t *functions, size_t count,
			 struct service_list *out, struct error *error)
{
	AUTO_CLEAR(idmap) struct idmap found = {};
	struct id_list stored = {};

	db_begin(db, DB_READ);
	for (size_t i = 0; i < count; i++)
		renames_find_stored(db_renames(db), functions[i], &stored);
	LIST_EACH(function, &stored) {
		DB_EACH(row, db,
			"SELECT id, name FROM service_functions JOIN services ON id = service"
			" WHERE function = ?",
			INT(*function)) {
			uint32_t next = (uint32_t)found.count;

			if (idmap_add(&found, (uint64_t)rows_int(&row, 0), next) == next)
				LIST_ADD(out)->name = strtab_keep(&out->texts, rows_text(&row, 1));
		}
	}
	free(stored.items);
	return db_end(db, error);
}

static void add_release(struct release_list *list, const struct rows *row)
{
	const char *repo = rows_text(row, 2), *commit = rows_text(row, 3);

	*LIST_ADD(list) = (struct release){
		.service = strtab_keep(&list->texts, rows_text(row, 0)),
		.name = strtab_keep(&list->texts, rows_text(row, 1)),
		.repo = repo ? strtab_keep(&list->texts, repo) : NULL,
		.commit = commit ? strtab_keep(&list->texts, commit) : NULL,
		.first_seen = rows_int(row, 4),
		.last_seen = rows_int(row, 5),
		.source = strtab_keep(&list->texts, rows_text(row, 6)),
	};
}

int sqlite_list_releases(struct db *db, const char *service, struct release_list *out,
			 struct error *error)
{
	db_begin(db, DB_READ);
	DB_EACH(row, db,
		"SELECT " SQL_RELEASE_COLUMNS " FROM services s JOIN releases r ON r.service = s.id"
		" WHERE" SQL_IS_OR_ANY("s.name", "?1") "ORDER BY s.name, first_seen, r.name",
		TEXT(service))
		add_release(out, &row);
	return db_end(db, error);
}

int sqlite_register_release(struct db *db, const struct registration *registration,
			    struct error *error)
{
	db_begin(db, DB_WRITE);

	int64_t revision = db_next_revision(db);
	struct release_ids ids = db_touch_release(db, registration->service, registration->release,
						  revision);

	db_run(db,
	       "UPDATE releases SET repo = coalesce(?, repo), commit_hash = coalesce(?, commit_hash)"
	       " WHERE id = ?",
	       TEXT(registration->repo), TEXT(registration->commit), INT(ids.release));
	for (size_t i = 0; i < registration->build_id_count; i++)
		db_run(db, "REPLACE INTO builds VALUES (?, ?, ?)", TEXT(registration->build_ids[i]),
		       INT(ids.release), INT(revision));
	return db_end(db, error);
}

int sqlite_find_build(struct db *db, const char *build_id, struct release_list *out,
		      struct error *error)
{
	db_begin(db, DB_READ);
	DB_EACH(row, db,
		"SELECT " SQL_RELEASE_COLUMNS " FROM builds b JOIN releases r ON r.id = b.release"
		" JOIN services s ON s.id = r.service WHERE build_id = ? ORDER BY b.revision DESC",
		TEXT(build_id))
		add_release(out, &row);
	return db_end(db, error);
}

#define HOST_COLUMNS \
	"name, last_seen, windows, samples, lost, truncated, unnamed, recent_samples, recent_lost"

/* Without its name. */
static struct host read_host(struct rows *row)
{
	return (struct host){
		.last_seen = rows_int(row, 1),
		.windows = (uint64_t)rows_int(row, 2),
		.samples = (uint64_t)rows_int(row, 3),
		.losses = { (uint64_t)rows_int(row, 4), (uint64_t)rows_int(row, 5),
			    (uint64_t)rows_int(row, 6) },
		.recent_samples = (uint64_t)rows_int(row, 7),
		.recent_lost = (uint64_t)rows_int(row, 8),
	};
}

void db_count_for_host(struct db *db, const struct window *window)
{
	struct host host = {};

	DB_EACH(row, db, "SELECT " HOST_COLUMNS " FROM hosts WHERE name = ?", TEXT(window->host))
		host = read_host(&row);
	host_count_window(&host, window);
	db_run(db,
	       "INSERT OR REPLACE INTO hosts (" HOST_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       TEXT(window->host), INT(host.last_seen), INT(host.windows), INT(host.samples),
	       INT(host.losses.lost), INT(host.losses.truncated), INT(host.losses.unnamed),
	       INT(host.recent_samples), INT(host.recent_lost));
}

int sqlite_list_hosts(struct db *db, int64_t since, struct host_list *out, struct error *error)
{
	db_begin(db, DB_READ);
	DB_EACH(row, db, "SELECT " HOST_COLUMNS " FROM hosts WHERE last_seen >= ? ORDER BY name",
		INT(since)) {
		struct host host = read_host(&row);

		host.name = strtab_keep(&out->texts, rows_text(&row, 0));
		*LIST_ADD(out) = host;
	}
	return db_end(db, error);
}
