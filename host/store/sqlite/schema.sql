-- Times are microseconds since 1970. Blobs stand last in their rows, and outside
-- every key, so that a search never reads a large one.

CREATE TABLE fences (
	partition INTEGER PRIMARY KEY,
	epoch     INTEGER NOT NULL
);

CREATE TABLE instances (
	ref        INTEGER PRIMARY KEY,
	id         TEXT NOT NULL,
	execution  TEXT NOT NULL,
	name       TEXT NOT NULL,
	created    INTEGER NOT NULL,
	version    INTEGER NOT NULL,
	status     TEXT NOT NULL,
	module     TEXT NOT NULL,
	updated    INTEGER NOT NULL,
	ended      INTEGER NOT NULL,
	oldest     INTEGER NOT NULL,
	generation INTEGER NOT NULL,
	pages      INTEGER NOT NULL,
	last       INTEGER NOT NULL, -- the serial of its last page, or 0
	state      BLOB
);
-- Ids are unique because Create looks first, under the write lock. That leaves
-- room here for the time, so that a list by prefix reads this index alone.
CREATE INDEX instances_by_id ON instances (id, created);
CREATE INDEX instances_by_name ON instances (name, created);
CREATE INDEX instances_by_status ON instances (status, created);

-- One log for all instances, in which each page names the one before it. So a
-- commit writes only at the table's end, and to no index.
CREATE TABLE history (
	serial     INTEGER PRIMARY KEY,
	previous   INTEGER NOT NULL, -- 0 for an instance's first
	generation INTEGER NOT NULL,
	page       INTEGER NOT NULL,
	events     BLOB
);

-- Kind 4 is an open activity. Each item is in exactly one of the partial indexes.
CREATE TABLE items (
	serial    INTEGER PRIMARY KEY, -- the order of the inbox
	ref       INTEGER NOT NULL,
	key       TEXT NOT NULL,
	partition INTEGER NOT NULL,
	kind      INTEGER NOT NULL,
	due       INTEGER NOT NULL,
	name      TEXT NOT NULL,
	rank      INTEGER NOT NULL,
	tier      INTEGER NOT NULL,
	withdrawn INTEGER NOT NULL DEFAULT 0,
	worker    TEXT, -- NULL unless it is claimed
	token     TEXT,
	progress  BLOB,
	body      BLOB,
	UNIQUE (ref, key)
);
CREATE INDEX items_owed ON items (partition, due, ref) WHERE kind <> 4;
CREATE INDEX items_free ON items (name, tier, due) WHERE kind = 4 AND worker IS NULL;
CREATE INDEX items_claimed ON items (ref) WHERE worker IS NOT NULL;

CREATE TABLE graves (
	id        TEXT NOT NULL,
	execution TEXT NOT NULL,
	since     INTEGER NOT NULL,
	PRIMARY KEY (id, execution)
) WITHOUT ROWID;
CREATE INDEX graves_by_age ON graves (since);

CREATE TABLE records (
	key     TEXT NOT NULL UNIQUE,
	version INTEGER NOT NULL,
	value   BLOB
);

CREATE TABLE modules (
	hash TEXT NOT NULL UNIQUE,
	wasm BLOB
);
