-- Times are milliseconds since 1970.

-- What was last seen of each watched package. Several watches may share one, and a release is still announced once.
CREATE TABLE watched_packages (
    ecosystem TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON. Null until the first poll has set the baseline.
    known TEXT,
    registry TEXT,
    etag TEXT,
    -- Rises with each change of `known`, so that of two polls that saw the same thing only one announces it.
    revision BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (ecosystem, name)
);

CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ecosystem TEXT NOT NULL,
    name TEXT NOT NULL,
    schedule TEXT NOT NULL,
    -- JSON. It holds secrets.
    notify TEXT NOT NULL,
    min_severity TEXT,
    paused BOOLEAN NOT NULL,
    next_poll_at BIGINT NOT NULL,
    last_poll_at BIGINT,
    last_error TEXT,
    failures BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX watches_by_package ON watches (ecosystem, name);
CREATE INDEX watches_by_time ON watches (paused, next_poll_at);

-- SQLite has one writer at a time, so ids rise in the order of commits and a reader that pages by id skips nothing.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Given when the change was observed, so that a job that runs twice adds one event.
    uid TEXT NOT NULL UNIQUE,
    -- JSON.
    event TEXT NOT NULL
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id BIGINT NOT NULL REFERENCES events (id),
    watch_id BIGINT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    receiver TEXT NOT NULL,
    -- pending, delivered or failed.
    status TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    -- Only the job that carries this number may act, so that a job that runs twice does not fork the retries.
    turn BIGINT NOT NULL DEFAULT 0,
    last_error TEXT
);
CREATE INDEX deliveries_by_watch ON deliveries (watch_id);
CREATE INDEX deliveries_by_status ON deliveries (status);

-- Archives that cleaning must leave.
CREATE TABLE evidence (
    digest TEXT PRIMARY KEY,
    keep_until BIGINT NOT NULL
);
