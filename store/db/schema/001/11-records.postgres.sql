-- A row's distinct words, folded as SQLite folds them. They are in `overflow` instead, each after
-- a space, in the rare text that has more of them than a tsvector holds.
CREATE TABLE issues_words (num BIGINT PRIMARY KEY, words tsvector, overflow TEXT);
CREATE TABLE comments_words (num BIGINT PRIMARY KEY, words tsvector, overflow TEXT);
-- Every search reads the whole pending list, so it is kept short.
CREATE INDEX issues_by_word ON issues_words USING gin (words) WITH (gin_pending_list_limit = 512);
CREATE INDEX comments_by_word ON comments_words USING gin (words)
    WITH (gin_pending_list_limit = 512);
CREATE INDEX issues_overflowing ON issues_words (num) WHERE overflow IS NOT NULL;
CREATE INDEX comments_overflowing ON comments_words (num) WHERE overflow IS NOT NULL;

CREATE TABLE muster_format (version INTEGER NOT NULL);
INSERT INTO muster_format (version) VALUES (0);
