-- Records are now of outgoing and exempt mail too. The number is a short form of the id.
ALTER TABLE records ADD COLUMN number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE records ADD COLUMN direction TEXT NOT NULL DEFAULT 'incoming';
CREATE INDEX records_unusual ON records (verdict, id) WHERE verdict <> 'clean';

/* history */

-- The operator's rules, as JSON. One that never expires has 0.
CREATE TABLE rules (
    number BIGINT PRIMARY KEY,
    expires BIGINT NOT NULL,
    json TEXT NOT NULL
);

-- Counts that only rise: of changes to the rules and to the reports, and of the rules' numbers.
CREATE TABLE editions (
    name TEXT PRIMARY KEY,
    number BIGINT NOT NULL
);

-- Who gave a message which label: a keyed hash of the user, or 0 for the operator.
CREATE TABLE reports (
    id BYTEA NOT NULL,
    reporter BIGINT NOT NULL,
    label TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (id, reporter)
) /* clustered */;

-- What the operator did with a message after its verdict, and in whose folder.
CREATE TABLE deeds (
    id BYTEA NOT NULL,
    deed TEXT NOT NULL,
    mailbox TEXT NOT NULL,
    folder TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (id, deed, mailbox, folder)
) /* clustered */;

-- Messages by the hour.
CREATE TABLE volumes (
    at BIGINT NOT NULL,
    direction TEXT NOT NULL,
    verdict TEXT NOT NULL,
    action TEXT NOT NULL,
    messages BIGINT NOT NULL,
    PRIMARY KEY (at, direction, verdict, action)
) /* clustered */;
