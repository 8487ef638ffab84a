-- Text is split into words in another way, so the indexes are built anew after this (migrations.py).

-- How far each has come: it lacks the rows of a higher `num`.
CREATE TABLE word_index_reach (name TEXT PRIMARY KEY, upto INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO word_index_reach VALUES ('issues', 0), ('comments', 0);

-- A process of format 2 reads that here before it touches an index. A bad path tells it to stop.
DROP TABLE word_index_progress;
CREATE VIEW word_index_progress (name, upto) AS
    SELECT name, json_extract('0', 'only to this process: Muster was upgraded, so restart it')
    FROM word_index_reach;
