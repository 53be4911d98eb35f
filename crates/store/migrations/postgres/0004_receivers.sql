-- The tables of migrations/sqlite/0006_receivers.sql, where they are explained.

CREATE TABLE receivers (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    secret TEXT,
    disabled BOOLEAN NOT NULL,
    disabled_on_purpose BOOLEAN NOT NULL DEFAULT FALSE,
    implicit BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX receivers_by_name ON receivers (lower(name));
CREATE INDEX receivers_by_url ON receivers USING hash (url);

CREATE TABLE watch_receivers (
    watch_id BIGINT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    receiver_id TEXT NOT NULL REFERENCES receivers (id),
    place BIGINT NOT NULL,
    secret TEXT,
    disabled BOOLEAN NOT NULL,
    PRIMARY KEY (watch_id, receiver_id)
);
CREATE INDEX watch_receivers_by_receiver ON watch_receivers (receiver_id);

CREATE TABLE detached_secrets (
    watch_id BIGINT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    receiver_id TEXT NOT NULL REFERENCES receivers (id) ON DELETE CASCADE,
    secret TEXT NOT NULL,
    PRIMARY KEY (watch_id, receiver_id)
);

CREATE TABLE removed_watches (
    watch_id BIGINT PRIMARY KEY REFERENCES watches (id) ON DELETE CASCADE,
    was_paused BOOLEAN NOT NULL,
    removed_at BIGINT NOT NULL
);

CREATE INDEX deliveries_by_receiver ON deliveries (receiver, status);
