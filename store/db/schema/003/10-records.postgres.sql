-- Text is split into words in another way. The new names keep an older process from the old one.
ALTER TABLE issues_words RENAME TO issues_word_index;
ALTER TABLE comments_words RENAME TO comments_word_index;
