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

#define SERVE_LOCK_NAME "serve.lock"
#define APPLICATION_ID 0x73746b73 /* "stks" */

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

static void check_version(struct db *db, int64_t version)
{
	if (version > SCHEMA_VERSION)
		db_fail(db, -EPROTONOSUPPORT,
			"%s was written by a newer stackshift (data version %" PRId64
			"; this one reads up to %" PRId64 "). Nothing was changed; upgrade",
			db->location, version, SCHEMA_VERSION);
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

static int64_t read_version(struct db *db)
{
	int64_t version = db_get(db, "PRAGMA user_version");

	check_version(db, version);
	if (version ? db_get(db, "PRAGMA application_id") != APPLICATION_ID :
		      db_get(db, "SELECT count(*) FROM sqlite_schema") != 0)
		db_fail(db, -EMEDIUMTYPE, "%s/" DB_FILE_NAME " is another program's database",
			db->location);
	return version;
}

static int migrate(struct db *db, struct store_layout layout, struct error *error)
{
	AUTO_FREE char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
					  APPLICATION_ID, (int)SCHEMA_VERSION);

	db_script(db, file_settings);
	db_begin(db, DB_WRITE);

	int64_t version = read_version(db);
	for (int64_t next = version; next < SCHEMA_VERSION; next++)
		db_script(db, migrations[next]);
	if (!version)
		db_run(db, "INSERT INTO store (step_s, grain_s) VALUES (?, ?)", INT(layout.step_s),
		       INT(layout.grain_s));
	db_script(db, stamp);

	int err = db_end(db, error);
	/* For peek_version, which does not read the log. */
	if (!err)
		db_checkpoint(db);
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
static int update_schema(struct db *db, const struct store_options *options, struct error *error)
{
	AUTO_CLOSE int lock = -1;
	struct store_layout layout = {};

	db_begin(db, DB_READ);
	int64_t version = read_version(db);
	int err = db_end(db, error);
	if (err || version == SCHEMA_VERSION)
		return err;
	if (!version && !options->create)
		return no_data(db->location, error);
	if (!version)
		err = layout_choose(options->layout, &layout, error);
	if (!err)
		err = lock_path(db->location, O_DIRECTORY, LOCK_EX, &lock, error);
	return err ? err : migrate(db, layout, error);
}

static int read_layout(struct db *db, struct store_layout wanted, struct error *error)
{
	struct store_layout *layout = &db->layout;

	db_script(db, connection_settings);
	DB_EACH(row, db, "SELECT step_s, grain_s FROM store")
		*layout = (struct store_layout){ rows_int(&row, 0), rows_int(&row, 1) };
	if (layout->step_s < 1 || layout->grain_s < layout->step_s)
		db_fail_damaged(db, "layout", 1);
	return db_take_error(db, error) ?: layout_check_same(wanted, *layout, db->location, error);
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

	int err = layout_choose(options->layout, &layout, error);
	/*
	 * It will hold source code. Unlike closing a file, mknod drops no lock of another thread.
	 */
	if (!err)
		err = file_make_dirs(options->location, 0750, error);
	if (!err && mknod(path, S_IFREG | 0640, 0) && errno == EACCES)
		return error_from_errno(error, "cannot create %s", path);
	return err;
}

static int connect_file(struct db *db, const char *path, bool create, struct error *error)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);

	check_version(db, peek_version(path));
	if (!db->err)
		db_check(db, sqlite3_open_v2(path, &db->file, flags, NULL));
	if (db->err)
		return db_take_error(db, error);
	db_wait_when_busy(db);
	db_watch_log(db);
	/* Otherwise a full disk would prevent the next start, and a read-only folder any use. */
	sqlite3_file_control(db->file, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
	return 0;
}

int sqlite_open(const struct store_options *options, struct db **out, struct error *error)
{
	/* Without the "./", SQLite would take a folder named file:x for a URI. */
	AUTO_FREE char *path = xasprintf("%s%s/" DB_FILE_NAME,
					 *options->location == '/' ? "" : "./", options->location);
	AUTO(db) struct db *db = xcalloc(1, sizeof(*db));

	db->location = xstrdup(options->location);
	db->cache_dir = xasprintf("%s/cache", options->location);

	int err = prepare_folder(options, path, error);
	if (!err)
		err = connect_file(db, path, options->create, error);
	if (!err)
		err = update_schema(db, options, error);
	if (!err)
		err = read_layout(db, options->layout, error);
	if (err && db->file)
		sqlite3_db_config(db->file, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	if (err)
		return err;
	/* Whoever needs it reports its absence; reading works without it. */
	file_make_dirs(db->cache_dir, 0777, NULL);
	db->version = SCHEMA_VERSION;
	*out = MOVE(db);
	return 0;
}

void sqlite_close(struct db *db)
{
	if (!db)
		return;
	LIST_EACH(statement, &db->statements)
		sqlite3_finalize(*statement);
	sqlite3_close(db->guard);
	sqlite3_close(db->file);
	LIST_EACH(claim, &db->claims)
		close(claim->fd);
	free(db->claims.items);
	free(db->statements.items);
	idmap_clear(&db->statement_positions);
	renames_clear(&db->renames);
	free(db->location);
	free(db->cache_dir);
	free(db);
}

/* The kernel drops the lock however the process ends, so the file is never stale. */
int sqlite_claim_serving(struct db *db, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/" SERVE_LOCK_NAME, db->location);
	struct claim claim = {};
	int err = lock_path(path, O_CREAT, LOCK_EX | LOCK_NB, &claim.fd, error);

	if (err == -EWOULDBLOCK)
		return error_set(
			error, -EBUSY,
			"another `stackshift serve` is already serving %s; stop it, or give "
			"this one its own --data. Other commands can use the folder meanwhile",
			db->location);
	if (!err)
		*LIST_ADD(&db->claims) = claim;
	return err;
}

bool sqlite_is_served(const struct db *db)
{
	AUTO_FREE char *path = xasprintf("%s/" SERVE_LOCK_NAME, db->location);
	AUTO_CLOSE int lock = -1;

	return lock_path(path, 0, LOCK_SH | LOCK_NB, &lock, NULL) == -EWOULDBLOCK;
}

int sqlite_claim(struct db *db, const char *service, struct error *error)
{
	struct claim claim = { .service = hash_text(service, 0) };
	AUTO_FREE char *folder = xasprintf("%s/claims", db->cache_dir);
	AUTO_FREE char *path = xasprintf("%s/%016" PRIx64, folder, claim.service);

	LIST_EACH(held, &db->claims)
		if (held->service == claim.service)
			return 0;

	int err = file_make_dirs(folder, 0777, error);
	if (!err)
		err = lock_path(path, O_CREAT, LOCK_EX, &claim.fd, error);
	if (!err)
		*LIST_ADD(&db->claims) = claim;
	return err;
}

void sqlite_unclaim(struct db *db, const char *service)
{
	LIST_EACH(claim, &db->claims) {
		if (claim->service != hash_text(service, 0))
			continue;
		close(claim->fd);
		*claim = db->claims.items[--db->claims.count];
		return;
	}
}

int sqlite_begin_snapshot(struct db *db, struct error *error)
{
	db_begin(db, DB_READ);
	/* The first read fixes the moment. */
	db_get(db, "SELECT revision FROM store");
	return db->err ? db_end(db, error) : 0;
}

void sqlite_end_snapshot(struct db *db)
{
	db_end(db, NULL);
}
