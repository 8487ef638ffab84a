-- Evidence bytes, where services share a database and no disk. Beside SQLite they are files.
-- A blob's row is written after all its chunks, so half an upload is never seen.
CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, size BIGINT NOT NULL);
CREATE TABLE blob_chunks (
    sha256 TEXT, place INTEGER, data BYTEA NOT NULL, PRIMARY KEY (sha256, place)
);

-- Uploads that were announced and await their bytes, which any service may then take.
CREATE TABLE uploads (
    actor TEXT, key TEXT, expires_at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (actor, key)
);
