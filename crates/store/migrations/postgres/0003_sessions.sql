-- The changes of migrations/sqlite/0005_sessions.sql, where they are explained.

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
