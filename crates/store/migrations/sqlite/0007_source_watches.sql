-- The watches whose releases are compared with their repositories. It is a table of its own, because a new column would
-- fail the prepared statements of nodes that still run the release before.
CREATE TABLE source_watches (
    watch_id BIGINT PRIMARY KEY REFERENCES watches (id) ON DELETE CASCADE
);
