-- How far each word index has come: it lacks the rows of a higher `num` (see sqlite_words.py).
CREATE TABLE indexed_words (name TEXT PRIMARY KEY, upto INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO indexed_words SELECT 'issues', coalesce(max(num), 0) FROM issues;
INSERT INTO indexed_words SELECT 'comments', coalesce(max(num), 0) FROM comments;
-- Words are gathered for longer before they are written, so that an import has few pieces to merge.
INSERT INTO issues_words (issues_words, rank) VALUES ('hashsize', 12000000);
INSERT INTO comments_words (comments_words, rank) VALUES ('hashsize', 12000000);

-- The words of the issues' index again, in a form that can be read through (sqlite_vocabulary.py).
CREATE VIRTUAL TABLE issues_distinct_words USING fts5vocab (issues_words, row);
CREATE TABLE issues_known_words (word TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT OR IGNORE INTO issues_known_words
    SELECT iif(length(term) > 8000, '', term) FROM issues_distinct_words
    WHERE term GLOB '*[a-z]*' OR length(term) > 8000;
