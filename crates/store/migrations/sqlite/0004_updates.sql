CREATE TABLE updates (
    -- Random, since whoever knows it may read the update.
    id TEXT PRIMARY KEY,
    -- Whether a public service made it. Only a service of the same kind reviews it.
    is_public BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- The node that reviews it keeps moving this ahead. Null once the review has ended.
    held_until BIGINT,
    -- How often another node, or a later start, has taken the review up.
    resumptions BIGINT NOT NULL DEFAULT 0,
    reviewed BIGINT NOT NULL DEFAULT 0,
    total BIGINT NOT NULL,
    error TEXT,
    -- The rest are JSON. The lockfiles in `request` are dropped when the review ends.
    warnings TEXT NOT NULL,
    policy TEXT NOT NULL,
    request TEXT,
    report TEXT
);
CREATE INDEX updates_by_expiry ON updates (expires_at);
CREATE INDEX updates_by_hold ON updates (held_until);

CREATE TABLE update_ticks (
    update_id TEXT NOT NULL REFERENCES updates (id) ON DELETE CASCADE,
    -- Its place among the report's packages.
    package BIGINT NOT NULL,
    PRIMARY KEY (update_id, package)
);

-- Null for the rows of 0.1.0, which promised to keep them.
ALTER TABLE events ADD COLUMN stored_at BIGINT;
ALTER TABLE deliveries ADD COLUMN changed_at BIGINT;
CREATE INDEX events_by_age ON events (stored_at);
CREATE INDEX deliveries_by_age ON deliveries (changed_at);
CREATE INDEX deliveries_by_event ON deliveries (event_id);
