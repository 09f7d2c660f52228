-- The part of the mail that an entry is from; its own weight, or 0 where its verdict gives that; and
-- how many near copies took one answer with it.
ALTER TABLE entries ADD COLUMN part TEXT NOT NULL DEFAULT 'stranger';
ALTER TABLE entries ADD COLUMN weight DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN copies BIGINT NOT NULL DEFAULT 1;
-- The rule that let the message through, or 0.
ALTER TABLE entries ADD COLUMN allowed_by BIGINT NOT NULL DEFAULT 0;

-- For each kind of evidence, the end of the last rise that another model's scores have answered.
CREATE TABLE answers (
    evidence TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);

-- The share of its own held-out phishing that the host's model catches.
ALTER TABLE hosts ADD COLUMN catch_rate DOUBLE PRECISION NOT NULL DEFAULT 1;

-- What the model of one fingerprint makes of evidence that was gathered under another. The score is
-- -1 if it could give none, and -2 if the model was fitted to the message.
CREATE TABLE rescores (
    fingerprint BIGINT NOT NULL,
    id BYTEA NOT NULL,
    score DOUBLE PRECISION NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (fingerprint, id)
) /* clustered */;
CREATE INDEX rescores_changes ON rescores (revision);
