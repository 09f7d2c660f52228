-- Who may use the console. The secret is a hash: of the link until that is opened, and then of the
-- cookie. `until` is when the secret stops working, and `expires` when the sign-in ends.
CREATE TABLE sign_ins (
    number BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    read_only BIGINT NOT NULL,
    domain TEXT NOT NULL,
    secret BYTEA NOT NULL,
    opened BIGINT NOT NULL,
    until BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

-- Who did what there. `undo` is JSON, or empty if it cannot be undone or has been.
CREATE TABLE actions (
    number BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    name TEXT NOT NULL,
    domain TEXT NOT NULL,
    what TEXT NOT NULL,
    undo TEXT NOT NULL
);
