-- The history: each message's summary as JSON, and its imprint. Exempt mail has an empty imprint.
CREATE TABLE history (
    number BIGINT PRIMARY KEY,
    id BYTEA NOT NULL,
    imprint BYTEA NOT NULL,
    summary TEXT NOT NULL
);

-- Its index, of keyed hashes. The rowid is the number.
CREATE TABLE terms (
    rowid BIGINT PRIMARY KEY,
    words TEXT COLLATE "C" NOT NULL
);
CREATE INDEX terms_index ON terms USING gin (string_to_array(words, ' '));
