-- The changes of migrations/sqlite/0004_updates.sql, where they are explained.

CREATE TABLE updates (
    id TEXT PRIMARY KEY,
    is_public BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    held_until BIGINT,
    resumptions BIGINT NOT NULL DEFAULT 0,
    reviewed BIGINT NOT NULL DEFAULT 0,
    total BIGINT NOT NULL,
    error TEXT,
    warnings TEXT NOT NULL,
    policy TEXT NOT NULL,
    request TEXT,
    report TEXT
);
CREATE INDEX updates_by_expiry ON updates (expires_at);
CREATE INDEX updates_by_hold ON updates (held_until);

CREATE TABLE update_ticks (
    update_id TEXT NOT NULL REFERENCES updates (id) ON DELETE CASCADE,
    package BIGINT NOT NULL,
    PRIMARY KEY (update_id, package)
);

ALTER TABLE events ADD COLUMN stored_at BIGINT;
ALTER TABLE deliveries ADD COLUMN changed_at BIGINT;
CREATE INDEX events_by_age ON events (stored_at);
CREATE INDEX deliveries_by_age ON deliveries (changed_at);
CREATE INDEX deliveries_by_event ON deliveries (event_id);
