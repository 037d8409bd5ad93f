-- A file's number is the schema version that it leads to. A released file never changes.
-- Times are Unix seconds. Unsigned 64-bit numbers are stored with the same bits, as signed ones.

-- One row.
CREATE TABLE store (
	step_s INTEGER NOT NULL,
	grain_s INTEGER NOT NULL,
	revision INTEGER NOT NULL DEFAULT 0, -- rises with every write of samples, releases or names
	renames_revision INTEGER NOT NULL DEFAULT 0,
	step_stacks_since INTEGER NOT NULL DEFAULT 0, -- earlier step trees may be missing
	detail_since INTEGER NOT NULL DEFAULT 0 -- earlier step and host tiles and grain trees may be missing
) STRICT;

CREATE TABLE services (
	id INTEGER PRIMARY KEY,
	name TEXT NOT NULL UNIQUE,
	revision INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE panels (
	service INTEGER PRIMARY KEY REFERENCES services,
	seats BLOB NOT NULL -- store/panel.h
) STRICT;

CREATE TABLE releases (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	service INTEGER NOT NULL REFERENCES services,
	name TEXT NOT NULL,
	repo TEXT,
	commit_hash TEXT,
	first_seen INTEGER,
	last_seen INTEGER,
	source TEXT NOT NULL DEFAULT '',
	canaries INTEGER NOT NULL DEFAULT 0,
	UNIQUE (service, name)
) STRICT;

CREATE TABLE builds (
	build_id TEXT NOT NULL,
	release INTEGER NOT NULL REFERENCES releases,
	revision INTEGER NOT NULL,
	PRIMARY KEY (build_id, release)
) STRICT, WITHOUT ROWID;

CREATE TABLE hosts (
	name TEXT PRIMARY KEY,
	last_seen INTEGER NOT NULL,
	windows INTEGER NOT NULL,
	samples INTEGER NOT NULL,
	lost INTEGER NOT NULL,
	truncated INTEGER NOT NULL,
	unnamed INTEGER NOT NULL,
	recent_samples INTEGER NOT NULL, -- each window shrinks the earlier ones by a quarter
	recent_lost INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE functions (
	id INTEGER PRIMARY KEY,
	name TEXT NOT NULL,
	variant TEXT NOT NULL,
	file TEXT NOT NULL,
	module TEXT NOT NULL,
	line INTEGER NOT NULL,
	flags INTEGER NOT NULL,
	last_day INTEGER NOT NULL -- the start of the last day on which it was sampled
) STRICT;
CREATE INDEX functions_by_name ON functions (name);
CREATE INDEX unnamed_functions ON functions (variant) WHERE flags & 4;

CREATE TABLE service_functions (
	function INTEGER NOT NULL,
	service INTEGER NOT NULL REFERENCES services,
	PRIMARY KEY (function, service)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER forget_function AFTER DELETE ON functions BEGIN
	DELETE FROM service_functions WHERE function = old.id;
END;

CREATE TABLE renames (
	old INTEGER PRIMARY KEY REFERENCES functions,
	new INTEGER NOT NULL REFERENCES functions
) STRICT;

CREATE TABLE symbols (
	build_id TEXT PRIMARY KEY,
	quality INTEGER NOT NULL,
	address_table BLOB NOT NULL
) STRICT;

-- Apart from symbols, so that a change does not rewrite a table of many megabytes.
CREATE TABLE symbol_uses (
	build_id TEXT PRIMARY KEY,
	last_day INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What has been stored, so that a resend is recognised.
CREATE TABLE windows (
	start INTEGER NOT NULL,
	id_hash INTEGER NOT NULL,
	is_live INTEGER NOT NULL,
	PRIMARY KEY (start, id_hash)
) STRICT, WITHOUT ROWID;

-- Samples as they arrived, until compaction turns them into parts. Here and in parts, ids are
-- never used again, which is how a compaction notices that another has taken its input.
CREATE TABLE slices (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	release INTEGER NOT NULL REFERENCES releases,
	start INTEGER NOT NULL,
	duration_s INTEGER NOT NULL,
	panel_host TEXT,
	cpu_ns INTEGER NOT NULL,
	samples INTEGER NOT NULL,
	truncated_ns INTEGER NOT NULL,
	unnamed_ns INTEGER NOT NULL,
	checksum INTEGER NOT NULL, -- of the tree
	tree BLOB NOT NULL -- profile/calltree_codec.h
) STRICT;
CREATE INDEX slices_by_time ON slices (
	release, start, id, duration_s, panel_host, cpu_ns, samples, truncated_ns, unnamed_ns
);

-- store/parts/part.h. A period's data is the sum of its parts.
CREATE TABLE parts (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	kind INTEGER NOT NULL,
	release INTEGER NOT NULL REFERENCES releases,
	period INTEGER NOT NULL,
	size INTEGER NOT NULL, -- of the head and the chunks
	checksum INTEGER NOT NULL, -- likewise
	head BLOB NOT NULL
) STRICT;
CREATE INDEX parts_by_release ON parts (release, kind, period, size);
CREATE INDEX parts_by_age ON parts (kind, period);

CREATE TABLE chunks (
	part INTEGER NOT NULL REFERENCES parts,
	first_function INTEGER NOT NULL, -- less 2^63, so that it sorts as the unsigned id does
	bytes BLOB NOT NULL,
	UNIQUE (part, first_function)
) STRICT;

-- The periods that may have several parts.
CREATE TABLE unmerged (
	release INTEGER NOT NULL,
	kind INTEGER NOT NULL,
	period INTEGER NOT NULL,
	PRIMARY KEY (release, kind, period)
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
	collection INTEGER NOT NULL,
	id TEXT NOT NULL,
	service TEXT NOT NULL,
	time INTEGER NOT NULL,
	is_open INTEGER NOT NULL DEFAULT 0,
	body TEXT NOT NULL,
	UNIQUE (collection, id)
) STRICT;
CREATE INDEX records_by_time ON records (collection, time, service, id);
CREATE INDEX records_by_service ON records (collection, service, time, id);
CREATE INDEX open_records ON records (collection, time, service, id) WHERE is_open;

CREATE TABLE collections (
	collection INTEGER PRIMARY KEY,
	revision INTEGER NOT NULL -- rises with every write of its records
) STRICT;
