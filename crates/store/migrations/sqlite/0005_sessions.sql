CREATE TABLE sessions (
    -- A hash of the cookie and of the token that was given. It reveals neither, and a new token ends its sessions.
    id TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
