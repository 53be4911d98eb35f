-- Nodes of the release before may still be running, so no table of theirs changes its shape. `watches.notify` stays as
-- a copy of what these tables say of a watch. The rows of older releases are taken in by store/adoption.rs.

CREATE TABLE receivers (
    -- It stays the same when the address changes.
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The address and the secret are never shown.
    url TEXT NOT NULL,
    secret TEXT,
    disabled BOOLEAN NOT NULL,
    -- Somebody disabled it, and not an answer that it is gone.
    disabled_on_purpose BOOLEAN NOT NULL DEFAULT FALSE,
    -- It was made for a watch that gave an address, and nobody has named or changed it.
    implicit BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX receivers_by_name ON receivers (lower(name));
CREATE INDEX receivers_by_url ON receivers (url);

CREATE TABLE watch_receivers (
    watch_id BIGINT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    receiver_id TEXT NOT NULL REFERENCES receivers (id),
    place BIGINT NOT NULL,
    -- Signs this watch's alerts in place of the receiver's secret, until that is changed.
    secret TEXT,
    -- An older release disabled a receiver for one watch at a time.
    disabled BOOLEAN NOT NULL,
    PRIMARY KEY (watch_id, receiver_id)
);
CREATE INDEX watch_receivers_by_receiver ON watch_receivers (receiver_id);

-- A watch's own secret for a receiver that was taken off it, which it gets back with that receiver.
CREATE TABLE detached_secrets (
    watch_id BIGINT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    receiver_id TEXT NOT NULL REFERENCES receivers (id) ON DELETE CASCADE,
    secret TEXT NOT NULL,
    PRIMARY KEY (watch_id, receiver_id)
);

-- A removed watch stays for a while, paused and hidden, so that it can be brought back.
CREATE TABLE removed_watches (
    watch_id BIGINT PRIMARY KEY REFERENCES watches (id) ON DELETE CASCADE,
    was_paused BOOLEAN NOT NULL,
    removed_at BIGINT NOT NULL
);

-- A delivery's status may now also be `held`.
CREATE INDEX deliveries_by_receiver ON deliveries (receiver, status);
