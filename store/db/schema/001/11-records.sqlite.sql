-- The word indexes hold no copy of the text and no positions: a search needs neither.
CREATE VIRTUAL TABLE issues_words USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
CREATE VIRTUAL TABLE comments_words USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
-- Views of those indexes, word by word. They store nothing.
CREATE VIRTUAL TABLE issues_terms USING fts5vocab (issues_words, instance);
CREATE VIRTUAL TABLE comments_terms USING fts5vocab (comments_words, instance);
