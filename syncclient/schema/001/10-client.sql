-- Beside the record tables. Only `outbox` and `notes` cannot be fetched again from the store.

CREATE TABLE pool (data TEXT NOT NULL);

CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, state TEXT NOT NULL,
    at TEXT NOT NULL, placeholder TEXT, data TEXT NOT NULL
);
CREATE INDEX outbox_by_state ON outbox (state, seq);
CREATE INDEX outbox_by_placeholder ON outbox (placeholder) WHERE placeholder IS NOT NULL;

-- The confirmed image of each record that a pending edit has changed. Null if it made the record.
CREATE TABLE confirmed (model TEXT, id TEXT, home TEXT, data TEXT, PRIMARY KEY (model, id));

-- The fields that a lazy bootstrap left out, until they are fetched.
CREATE TABLE unhydrated (model TEXT, id TEXT, fields TEXT NOT NULL, PRIMARY KEY (model, id));

CREATE TABLE notes (name TEXT PRIMARY KEY, data TEXT NOT NULL);
