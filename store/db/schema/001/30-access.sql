-- Neither table holds a secret, only its SHA-256. A restore leaves both as they are.
CREATE TABLE tokens (hash TEXT PRIMARY KEY, data TEXT NOT NULL);
CREATE TABLE pairing_codes (hash TEXT PRIMARY KEY, expires_at TEXT NOT NULL, data TEXT NOT NULL);
