-- The word indexes take new rows in batches (sqlite_words.py). A process of format 1 that is still
-- running would put them out of step, so they have new names, and the old ones tell it to stop.
-- They start empty, and are filled once the last migration has run (migrations.py).
DROP TABLE issues_terms;
DROP TABLE comments_terms;
DROP TABLE issues_words;
DROP TABLE comments_words;
CREATE VIEW issues_words (rowid, text, issues_words) AS SELECT 0, '', '';
CREATE VIEW comments_words (rowid, text, comments_words) AS SELECT 0, '', '';
CREATE TRIGGER issues_words_moved INSTEAD OF INSERT ON issues_words
    BEGIN SELECT RAISE(ABORT, 'only to this process: Muster was upgraded, so restart it'); END;
CREATE TRIGGER comments_words_moved INSTEAD OF INSERT ON comments_words
    BEGIN SELECT RAISE(ABORT, 'only to this process: Muster was upgraded, so restart it'); END;

CREATE VIRTUAL TABLE issues_word_index USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
CREATE VIRTUAL TABLE comments_word_index USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
CREATE VIRTUAL TABLE issues_terms USING fts5vocab (issues_word_index, instance);
CREATE VIRTUAL TABLE comments_terms USING fts5vocab (comments_word_index, instance);
-- Words are gathered for longer before they are written, so that an import has few pieces to merge.
INSERT INTO issues_word_index (issues_word_index, rank) VALUES ('hashsize', 12000000);
INSERT INTO comments_word_index (comments_word_index, rank) VALUES ('hashsize', 12000000);

-- How far each has come: it lacks the rows of a higher `num`.
CREATE TABLE word_index_progress (name TEXT PRIMARY KEY, upto INTEGER NOT NULL) WITHOUT ROWID;

-- The issues' words again, in a form that can be read through quickly (sqlite_vocabulary.py).
CREATE VIRTUAL TABLE issues_distinct_words USING fts5vocab (issues_word_index, row);
CREATE TABLE issues_known_words (word TEXT PRIMARY KEY) WITHOUT ROWID;
