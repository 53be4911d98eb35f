-- The changes of migrations/sqlite/0009_feeds_and_inbox.sql, where they are explained.

ALTER TABLE watches ADD COLUMN is_pattern BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE watches ADD COLUMN began_at BIGINT NOT NULL DEFAULT 0;
UPDATE watches SET is_pattern = (name LIKE '%*%'), began_at = extract(epoch FROM now())::BIGINT * 1000;
CREATE INDEX watches_by_kind ON watches (is_pattern, ecosystem);

CREATE TABLE feeds (
    ecosystem TEXT NOT NULL,
    address TEXT NOT NULL,
    serial BIGINT,
    last_rewind TEXT,
    names_public_packages BOOLEAN NOT NULL DEFAULT FALSE,
    next_read_at BIGINT NOT NULL,
    caught_up_at BIGINT NOT NULL,
    last_change_at BIGINT,
    last_error TEXT,
    failures BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (ecosystem, address)
);

CREATE TABLE hints (
    ecosystem TEXT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    resembles TEXT,
    hinted_at BIGINT NOT NULL,
    poll_at BIGINT,
    waiting_since BIGINT,
    last_error TEXT,
    PRIMARY KEY (ecosystem, name)
);
CREATE INDEX hints_by_time ON hints (poll_at);

CREATE TABLE pending_reviews (
    uid TEXT PRIMARY KEY,
    ecosystem TEXT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    version TEXT NOT NULL,
    observed_at BIGINT NOT NULL,
    has_hook BOOLEAN NOT NULL,
    observation TEXT NOT NULL
);
CREATE INDEX pending_reviews_by_package ON pending_reviews (ecosystem, name);
CREATE INDEX pending_reviews_by_urgency ON pending_reviews (has_hook DESC, observed_at);

CREATE TABLE inbox (
    event_id BIGINT PRIMARY KEY REFERENCES events (id) ON DELETE CASCADE,
    ecosystem TEXT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    version TEXT NOT NULL,
    noticed_at BIGINT NOT NULL,
    severity BIGINT NOT NULL,
    is_open BOOLEAN NOT NULL,
    is_public BOOLEAN NOT NULL DEFAULT FALSE,
    note TEXT,
    resolved_at BIGINT
);
INSERT INTO inbox (event_id, ecosystem, name, version, noticed_at, severity, is_open)
SELECT id, ecosystem, name, version, extract(epoch FROM "timestamp")::BIGINT * 1000, severity, severity > 0
FROM (SELECT id, event, CASE WHEN event LIKE '%"severity":"high"%' THEN 2 WHEN event LIKE '%"severity":"medium"%' THEN 1 ELSE 0 END AS severity FROM events) AS old,
    -- PostgreSQL reads no JSON that has a NUL.
    json_to_record(replace(event, '\u0000', '\ufffd')::json) AS fields (ecosystem TEXT, name TEXT, version TEXT, "timestamp" TIMESTAMPTZ);

CREATE TABLE inbox_names (
    name TEXT COLLATE "C" PRIMARY KEY,
    lower_case TEXT COLLATE "C" NOT NULL
);
INSERT INTO inbox_names SELECT DISTINCT name, lower(name) FROM inbox;

CREATE INDEX inbox_by_state ON inbox (is_open, severity, event_id, noticed_at, ecosystem, name);
CREATE INDEX inbox_by_name ON inbox (name, is_open, severity, event_id);
CREATE INDEX inbox_by_time ON inbox (noticed_at);
CREATE INDEX inbox_in_public ON inbox (event_id) WHERE is_public;
ANALYZE inbox;
