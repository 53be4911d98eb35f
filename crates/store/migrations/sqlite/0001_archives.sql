-- Every archive in the blob store, with what its registry said about it. One version can have several rows: it may have
-- several files, and a registry may serve other bytes under a name it has used before.
CREATE TABLE archives (
    ecosystem TEXT NOT NULL,
    registry TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    file_name TEXT NOT NULL,
    digest TEXT NOT NULL,
    -- The registry's checksums, or its address for the file if it gives none.
    identity TEXT NOT NULL,
    -- The release, as JSON.
    release TEXT NOT NULL,
    -- Milliseconds since 1970.
    fetched_at BIGINT NOT NULL,
    PRIMARY KEY (ecosystem, registry, name, version, file_name, digest)
);
