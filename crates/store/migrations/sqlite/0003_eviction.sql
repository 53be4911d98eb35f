-- When a blob was last used, in milliseconds since 1970. One without a row counts from when it was written.
CREATE TABLE blob_uses (
    path TEXT PRIMARY KEY,
    used_at BIGINT NOT NULL
);

CREATE INDEX archives_by_digest ON archives (digest);

-- One row. The blob store holds the same id, since only this database knows which of its blobs are evidence.
CREATE TABLE installation (id TEXT NOT NULL);
INSERT INTO installation VALUES (lower(hex(randomblob(16))));
