-- One row. `proven_schema` is the schema version under which the chains were last proved.
CREATE TABLE head (data TEXT NOT NULL, proven_schema INTEGER NOT NULL);

CREATE TABLE commits (seq INTEGER PRIMARY KEY, hash TEXT NOT NULL, data TEXT NOT NULL);
CREATE TABLE audit (seq INTEGER PRIMARY KEY, data TEXT NOT NULL);
CREATE TABLE audit_entities (id TEXT, seq INTEGER, PRIMARY KEY (id, seq)) WITHOUT ROWID;

CREATE TABLE receipts (
    actor TEXT NOT NULL, key TEXT NOT NULL, fingerprint TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (actor, key)
);

-- A listing fixed at its first page, so that any process can serve the rest.
CREATE TABLE snapshots (
    id TEXT PRIMARY KEY, store_id TEXT NOT NULL, sync_id INTEGER NOT NULL,
    size INTEGER NOT NULL, used_at TEXT NOT NULL
);
CREATE TABLE snapshot_rows (
    id TEXT, place INTEGER, data TEXT NOT NULL, PRIMARY KEY (id, place)
);
