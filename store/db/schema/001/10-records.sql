-- The records, in a store and in a pool alike. `data` is the record as JSON and `home` its sync
-- group; every other column is copied from the record to be indexed (see tables.py).

CREATE TABLE teams (id TEXT PRIMARY KEY, home TEXT NOT NULL, data TEXT NOT NULL);
CREATE TABLE issue_statuses (id TEXT PRIMARY KEY, home TEXT NOT NULL, data TEXT NOT NULL);
CREATE TABLE project_statuses (id TEXT PRIMARY KEY, home TEXT NOT NULL, data TEXT NOT NULL);

CREATE TABLE users (id TEXT PRIMARY KEY, home TEXT NOT NULL, name TEXT, data TEXT NOT NULL);
CREATE INDEX users_by_name ON users (name);

CREATE TABLE labels (id TEXT PRIMARY KEY, home TEXT NOT NULL, name TEXT, data TEXT NOT NULL);
CREATE INDEX labels_by_name ON labels (name);

CREATE TABLE projects (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, name TEXT, slug TEXT, key TEXT, data TEXT NOT NULL
);
CREATE INDEX projects_by_name ON projects (name);
CREATE INDEX projects_by_slug ON projects (slug);
CREATE INDEX projects_by_key ON projects (key);

-- `num` is private to one database file: it keys the word index.
CREATE TABLE issues (
    num INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, home TEXT NOT NULL, key TEXT NOT NULL,
    urgency INTEGER, open INTEGER, archived INTEGER, workable INTEGER,
    created_at TEXT, updated_at TEXT, status_id TEXT, stage TEXT, team_id TEXT,
    assignee_id TEXT, creator_id TEXT, parent_id TEXT, cycle_id TEXT, data TEXT NOT NULL
);
CREATE INDEX issues_by_key ON issues (key);
-- Each list's index ends in the columns that usually filter it, so a page reads only its own rows.
CREATE INDEX issues_in_order ON issues (
    urgency, updated_at, key, archived, open, stage, created_at, creator_id, team_id
);
CREATE INDEX issues_by_creation ON issues (urgency, created_at, key, archived, open);
CREATE INDEX issues_open ON issues (urgency, updated_at, key, archived, open) WHERE open = 1;
CREATE INDEX issues_by_home ON issues (home, urgency, updated_at, key, archived, open);
CREATE INDEX issues_by_status ON issues (status_id, urgency, updated_at, key, archived, created_at);
CREATE INDEX issues_by_assignee ON issues (assignee_id, urgency, updated_at, key, archived, open)
    WHERE assignee_id IS NOT NULL;
-- Who works in a project. As an expression, it is never mistaken for a way to list issues.
CREATE INDEX issues_by_member ON issues ((home || assignee_id)) WHERE assignee_id IS NOT NULL;
CREATE INDEX issues_workable ON issues (urgency DESC, created_at, key, home) WHERE workable = 1;
CREATE INDEX issues_awaiting_check ON issues (stage, urgency, updated_at, key, archived, open)
    WHERE stage = 'landed' OR stage = 'delivered';
CREATE INDEX issues_by_parent ON issues (parent_id, created_at, key) WHERE parent_id IS NOT NULL;
CREATE INDEX issues_by_cycle ON issues (cycle_id) WHERE cycle_id IS NOT NULL;

CREATE TABLE issue_labels (id TEXT, value TEXT, PRIMARY KEY (value, id)) WITHOUT ROWID;
CREATE TABLE issue_blockers (id TEXT, value TEXT, PRIMARY KEY (id, value)) WITHOUT ROWID;
CREATE TABLE issue_outsiders (id TEXT, value TEXT, PRIMARY KEY (value, id)) WITHOUT ROWID;

CREATE TABLE comments (
    num INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, home TEXT NOT NULL,
    target_id TEXT, created_at TEXT, updated_at TEXT, data TEXT NOT NULL
);
CREATE INDEX comments_by_target ON comments (target_id, updated_at, id);
CREATE INDEX comments_by_creation ON comments (target_id, created_at, id);

CREATE TABLE status_updates (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, created_at TEXT, updated_at TEXT, user_id TEXT,
    archived INTEGER, data TEXT NOT NULL
);
CREATE INDEX status_updates_by_home ON status_updates (home, created_at);

CREATE TABLE milestones (id TEXT PRIMARY KEY, home TEXT NOT NULL, data TEXT NOT NULL);
CREATE INDEX milestones_by_home ON milestones (home);

CREATE TABLE documents (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, issue_id TEXT, slug TEXT, team_id TEXT,
    creator_id TEXT, archived INTEGER, created_at TEXT, updated_at TEXT, data TEXT NOT NULL
);
CREATE INDEX documents_by_home ON documents (home);
CREATE INDEX documents_by_issue ON documents (issue_id);
CREATE INDEX documents_by_slug ON documents (slug);

CREATE TABLE cycles (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, number INTEGER, rolls_at TEXT, data TEXT NOT NULL
);
CREATE INDEX cycles_by_home ON cycles (home, number);
CREATE INDEX cycles_to_roll ON cycles (rolls_at) WHERE rolls_at IS NOT NULL;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, home TEXT NOT NULL, issue_id TEXT,
    type TEXT, at TEXT, from_cycle TEXT, to_cycle TEXT, data TEXT NOT NULL
);
CREATE INDEX events_by_issue ON events (issue_id, seq);
CREATE INDEX events_leaving_cycle ON events (from_cycle) WHERE from_cycle IS NOT NULL;
CREATE INDEX events_joining_cycle ON events (to_cycle) WHERE to_cycle IS NOT NULL;

CREATE TABLE leases (id TEXT PRIMARY KEY, home TEXT NOT NULL, expires_at TEXT, data TEXT NOT NULL);

CREATE TABLE runs (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, issue_id TEXT, status TEXT, started_at TEXT,
    data TEXT NOT NULL
);
CREATE INDEX runs_by_issue ON runs (issue_id, started_at, id);
CREATE INDEX runs_by_status ON runs (status, started_at, id);
CREATE INDEX runs_in_order ON runs (started_at, id);

CREATE TABLE evidence (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, issue_id TEXT, issue_key TEXT, commit_id TEXT,
    sha256 TEXT, created_at TEXT, data TEXT NOT NULL
);
CREATE INDEX evidence_by_issue ON evidence (issue_id);
CREATE INDEX evidence_by_key ON evidence (issue_key, created_at, id);
CREATE INDEX evidence_by_commit ON evidence (commit_id);
CREATE INDEX evidence_by_blob ON evidence (sha256);
CREATE INDEX evidence_in_order ON evidence (created_at, id);

CREATE TABLE bundles (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, issue_id TEXT, subject_id TEXT, at TEXT,
    data TEXT NOT NULL
);
CREATE INDEX bundles_by_issue ON bundles (issue_id);
CREATE INDEX bundles_by_subject ON bundles (subject_id, at);

CREATE TABLE asks (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, issue_id TEXT, status TEXT, created_at TEXT,
    data TEXT NOT NULL
);
CREATE INDEX asks_by_issue ON asks (issue_id, created_at, id);
CREATE INDEX asks_by_status ON asks (status, created_at, id);

CREATE TABLE releases (id TEXT PRIMARY KEY, home TEXT NOT NULL, date TEXT, data TEXT NOT NULL);
CREATE TABLE release_issues (id TEXT, value TEXT, PRIMARY KEY (value, id)) WITHOUT ROWID;

CREATE TABLE wakes (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, at TEXT, waiting INTEGER, source TEXT, project_id TEXT,
    data TEXT NOT NULL
);
CREATE INDEX wakes_waiting ON wakes (at, id, source, project_id) WHERE waiting = 1;

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);

-- Choices of the host, such as lead chats. They are not records: a restore leaves them alone.
CREATE TABLE settings (name TEXT PRIMARY KEY, data TEXT NOT NULL);
