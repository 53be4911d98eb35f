-- The changes of migrations/sqlite/0008_one_of_each.sql, where they are explained.

ALTER TABLE watches DROP COLUMN notify;

ALTER TABLE watches ADD COLUMN source BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE watches SET source = TRUE WHERE id IN (SELECT watch_id FROM source_watches);
DROP TABLE source_watches;

DROP INDEX updates_by_hold;
ALTER TABLE updates DROP COLUMN held_until;
ALTER TABLE updates DROP COLUMN resumptions;

ALTER TABLE installation ADD COLUMN probed_at BIGINT;
