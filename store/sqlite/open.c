/* Opening a data folder: creating it, checking its version and bringing it up to date. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/timestamp.h"
#include "store/samples.h"
#include "store/sqlite/wal.h"

#define APPLICATION_ID 0x73746b73 /* "stks" */
#define DEFAULT_STEP_S 60
#define DEFAULT_GRAIN_STEPS 15

static const char *const migrations[] = {
#include "schema/sqlite_migrations.inc"
};

#define SCHEMA_VERSION ((int64_t)ARRAY_SIZE(migrations))

/* The log keeps its size, so old data can be deleted through it once the disk is full. */
static const char connection_settings[] = "PRAGMA synchronous = FULL;"
					  "PRAGMA secure_delete = OFF;"
					  "PRAGMA temp_store = MEMORY;"
					  "PRAGMA cache_size = -8192;"
					  "PRAGMA journal_size_limit = 67108864;";

static const char file_settings[] = "PRAGMA page_size = 8192;"
				    "PRAGMA auto_vacuum = INCREMENTAL;"
				    "PRAGMA journal_mode = WAL;";

static int choose_layout(struct store_layout wanted, struct store_layout *out, struct error *error)
{
	int64_t step_s = wanted.step_s ? wanted.step_s : DEFAULT_STEP_S;

	if (step_s < 1 || step_s > DAY_S || wanted.grain_s < 0 || wanted.grain_s > WEEK_S)
		return error_set(error, -EINVAL,
				 "the base step can be up to a day, and the grain up to a week");
	if (wanted.grain_s % step_s)
		return error_set(error, -EINVAL,
				 "the grain must be a multiple of the base step, %" PRId64 "s",
				 step_s);
	*out = (struct store_layout){ step_s, wanted.grain_s ?: DEFAULT_GRAIN_STEPS * step_s };
	return 0;
}

/* A grain alone is for an existing store to judge, whose step may not be the default. */
int store_check_layout(struct store_layout layout, struct error *error)
{
	return choose_layout((struct store_layout){ layout.step_s ?: 1, layout.grain_s }, &layout,
			     error);
}

static void check_version(struct store *store, int64_t version)
{
	if (version > SCHEMA_VERSION)
		db_fail(store, -EPROTONOSUPPORT,
			"%s was written by a newer stackshift (data version %" PRId64
			"; this one reads up to %" PRId64 "). Nothing was changed; upgrade",
			store->location, version, SCHEMA_VERSION);
}

/* An ordinary connection would write to the folder even to read. 0 if the version is not known. */
static int64_t peek_version(const char *path)
{
	AUTO_CLEAR(buf) struct buf uri = {};
	sqlite3_stmt *statement = NULL;
	sqlite3 *db = NULL;
	int64_t version = 0;

	buf_add_text(&uri, "file:");
	for (const char *at = path; *at; at++)
		buf_printf(&uri, "%%%02x", (unsigned char)*at);
	buf_add_text(&uri, "?immutable=1");
	if (!sqlite3_open_v2(buf_text(&uri), &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) &&
	    !sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &statement, NULL) &&
	    sqlite3_step(statement) == SQLITE_ROW)
		version = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	sqlite3_close(db);
	return version;
}

static int64_t read_version(struct store *store)
{
	int64_t version = db_get(store, "PRAGMA user_version");

	check_version(store, version);
	if (version ? db_get(store, "PRAGMA application_id") != APPLICATION_ID :
		      db_get(store, "SELECT count(*) FROM sqlite_schema") != 0)
		db_fail(store, -EMEDIUMTYPE, "%s/" DB_FILE_NAME " is another program's database",
			store->location);
	return version;
}

static int migrate(struct store *store, struct store_layout layout, struct error *error)
{
	AUTO_FREE char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
					  APPLICATION_ID, (int)SCHEMA_VERSION);

	db_script(store, file_settings);
	db_begin(store, DB_WRITE);

	int64_t version = read_version(store);
	for (int64_t next = version; next < SCHEMA_VERSION; next++)
		db_script(store, migrations[next]);
	if (!version)
		db_run(store, "INSERT INTO store (step_s, grain_s) VALUES (?, ?)",
		       INT(layout.step_s), INT(layout.grain_s));
	db_script(store, stamp);

	int err = db_end(store, error);
	/* For peek_version, which does not read the log. */
	if (!err)
		db_checkpoint(store);
	return err;
}

static int lock_path(const char *path, int flags, int operation, int *out, struct error *error)
{
	int fd = open(path, flags | O_RDONLY | O_CLOEXEC, 0666);

	if (fd < 0)
		return error_from_errno(error, "cannot open %s", path);
	while (flock(fd, operation)) {
		if (errno == EINTR)
			continue;
		int err = error_from_errno(error, "cannot lock %s", path);
		close(fd);
		return err;
	}
	*out = fd;
	return 0;
}

static int no_data(const char *location, struct error *error)
{
	return error_set(error, -ENOENT,
			 "there is no stackshift data in %s; `import` or `serve` creates it",
			 location);
}

/* SQLite does not wait for its locks while it turns a new file to WAL mode, so this does. */
static int update_schema(struct store *store, const struct store_options *options,
			 struct error *error)
{
	AUTO_CLOSE int lock = -1;
	struct store_layout layout = {};

	db_begin(store, DB_READ);
	int64_t version = read_version(store);
	int err = db_end(store, error);
	if (err || version == SCHEMA_VERSION)
		return err;
	if (!version && !options->create)
		return no_data(store->location, error);
	if (!version)
		err = choose_layout(options->layout, &layout, error);
	if (!err)
		err = lock_path(store->location, O_DIRECTORY, LOCK_EX, &lock, error);
	return err ? err : migrate(store, layout, error);
}

static int read_layout(struct store *store, struct store_layout wanted, struct error *error)
{
	struct store_layout *layout = &store->layout;

	db_script(store, connection_settings);
	DB_EACH(row, store, "SELECT step_s, grain_s FROM store")
		*layout = (struct store_layout){ rows_int(&row, 0), rows_int(&row, 1) };
	if (layout->step_s < 1 || layout->grain_s < layout->step_s)
		db_fail_damaged(store, "layout", 1);
	if ((wanted.step_s && wanted.step_s != layout->step_s) ||
	    (wanted.grain_s && wanted.grain_s != layout->grain_s))
		db_fail(store, -EINVAL,
			"%s was created with a base step of %" PRId64 "s and a grain of %" PRId64
			"s, which cannot change",
			store->location, layout->step_s, layout->grain_s);
	return db_take_error(store, error);
}

static int prepare_folder(const struct store_options *options, const char *path,
			  struct error *error)
{
	struct store_layout layout;

	if (!access(path, F_OK))
		return 0;
	if (errno != ENOENT)
		return error_from_errno(error, "cannot use %s as a data folder", options->location);
	if (!options->create)
		return no_data(options->location, error);

	int err = choose_layout(options->layout, &layout, error);
	/*
	 * It will hold source code. Unlike closing a file, mknod drops no lock of another thread.
	 */
	if (!err)
		err = file_make_dirs(options->location, 0750, error);
	if (!err && mknod(path, S_IFREG | 0640, 0) && errno == EACCES)
		return error_from_errno(error, "cannot create %s", path);
	return err;
}

static int connect_file(struct store *store, const char *path, bool create, struct error *error)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);

	check_version(store, peek_version(path));
	if (!store->err)
		db_check(store, sqlite3_open_v2(path, &store->db, flags, NULL));
	if (store->err)
		return db_take_error(store, error);
	db_wait_when_busy(store);
	db_watch_log(store);
	/* Otherwise a full disk would prevent the next start, and a read-only folder any use. */
	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
	return 0;
}

int store_open(const struct store_options *options, struct store **out, struct error *error)
{
	/* Without the "./", SQLite would take a folder named file:x for a URI. */
	AUTO_FREE char *path = xasprintf("%s%s/" DB_FILE_NAME,
					 *options->location == '/' ? "" : "./", options->location);
	AUTO(store) struct store *store = xcalloc(1, sizeof(*store));

	store->location = xstrdup(options->location);
	store->cache_dir = xasprintf("%s/cache", options->location);

	int err = prepare_folder(options, path, error);
	if (!err)
		err = connect_file(store, path, options->create, error);
	if (!err)
		err = update_schema(store, options, error);
	if (!err)
		err = read_layout(store, options->layout, error);
	if (err && store->db)
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	if (err)
		return err;
	/* Whoever needs it reports its absence; reading works without it. */
	file_make_dirs(store->cache_dir, 0777, NULL);
	*out = MOVE(store);
	return 0;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	LIST_EACH(statement, &store->statements)
		sqlite3_finalize(*statement);
	sqlite3_close(store->guard);
	sqlite3_close(store->db);
	LIST_EACH(claim, &store->claims)
		close(claim->fd);
	free(store->claims.items);
	free(store->statements.items);
	idmap_clear(&store->statement_positions);
	renames_clear(&store->renames);
	free(store->location);
	free(store->cache_dir);
	free(store);
}

struct store_layout store_layout(const struct store *store)
{
	return store->layout;
}

const char *store_cache_dir(const struct store *store)
{
	return store->cache_dir;
}

/* The kernel drops the lock however the process ends, so the file is never stale. */
int store_claim_serving(struct store *store, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/serve.lock", store->location);
	struct claim claim = {};
	int err = lock_path(path, O_CREAT, LOCK_EX | LOCK_NB, &claim.fd, error);

	if (err == -EWOULDBLOCK)
		return error_set(
			error, -EBUSY,
			"another `stackshift serve` is already serving %s; stop it, or give "
			"this one its own --data. Other commands can use the folder meanwhile",
			store->location);
	if (!err)
		*LIST_ADD(&store->claims) = claim;
	return err;
}

int store_claim(struct store *store, const char *service, struct error *error)
{
	struct claim claim = { .service = hash_text(service, 0) };
	AUTO_FREE char *folder = xasprintf("%s/claims", store->cache_dir);
	AUTO_FREE char *path = xasprintf("%s/%016" PRIx64, folder, claim.service);

	LIST_EACH(held, &store->claims)
		if (held->service == claim.service)
			return 0;

	int err = file_make_dirs(folder, 0777, error);
	if (!err)
		err = lock_path(path, O_CREAT, LOCK_EX, &claim.fd, error);
	if (!err)
		*LIST_ADD(&store->claims) = claim;
	return err;
}

void store_unclaim(struct store *store, const char *service)
{
	LIST_EACH(claim, &store->claims) {
		if (claim->service != hash_text(service, 0))
			continue;
		close(claim->fd);
		*claim = store->claims.items[--store->claims.count];
		return;
	}
}

int store_begin_snapshot(struct store *store, struct error *error)
{
	db_begin(store, DB_READ);
	/* The first read fixes the moment. */
	db_get(store, "SELECT revision FROM store");
	return store->err ? db_end(store, error) : 0;
}

void store_end_snapshot(struct store *store)
{
	db_end(store, NULL);
}
