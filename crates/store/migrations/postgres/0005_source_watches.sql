-- The changes of migrations/sqlite/0007_source_watches.sql, where they are explained.

CREATE TABLE source_watches (
    watch_id BIGINT PRIMARY KEY REFERENCES watches (id) ON DELETE CASCADE
);
