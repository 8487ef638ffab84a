-- Verified webhooks, in the order that they came. `id` is the hash that recognises a repeat, and
-- `subject_id` the record that the event is about. `delivery` is null until the rules have seen it.
-- `marks_at` is when to look for its notifications, once its wake is confirmed; null when done.
CREATE TABLE linear_events (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, received_at TEXT NOT NULL, subject_id TEXT,
    body TEXT NOT NULL, delivery TEXT, wake_id TEXT, marks_at TEXT
);
CREATE INDEX linear_events_by_subject ON linear_events (subject_id, seq);
CREATE INDEX linear_events_by_age ON linear_events (received_at);
CREATE INDEX linear_events_undecided ON linear_events (seq) WHERE delivery IS NULL;
CREATE INDEX linear_events_unmarked ON linear_events (marks_at) WHERE marks_at IS NOT NULL;

-- A row is written before its notification is marked read, so that nobody marks one twice.
CREATE TABLE linear_read_marks (
    notification_id TEXT PRIMARY KEY, event_id TEXT NOT NULL, state TEXT NOT NULL
);
CREATE INDEX linear_read_marks_by_event ON linear_read_marks (event_id);

-- In a scratch store: each record as Linear last described it, for webhooks to be merged onto.
CREATE TABLE linear_records (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, parent_id TEXT, data TEXT NOT NULL
);
CREATE INDEX linear_records_by_parent ON linear_records (parent_id) WHERE parent_id IS NOT NULL;

-- What Muster lately wrote to Linear, to tell its echoes from the owner's work under a shared key.
CREATE TABLE linear_writes (subject_id TEXT NOT NULL, at TEXT NOT NULL);
CREATE INDEX linear_writes_by_age ON linear_writes (at);
