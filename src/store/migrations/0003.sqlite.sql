-- The history: each message's summary as JSON, and its imprint. Exempt mail has an empty imprint.
CREATE TABLE history (
    number INTEGER PRIMARY KEY,
    id BYTEA NOT NULL,
    imprint BYTEA NOT NULL,
    summary TEXT NOT NULL
);

-- Its index, of keyed hashes. The rowid is the number.
CREATE VIRTUAL TABLE terms USING fts5(
    words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);
