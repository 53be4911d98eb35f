-- Just before this runs, store/conversion.rs moves what the dropped columns hold to where it now belongs.

-- A watch's receivers are in `watch_receivers`.
ALTER TABLE watches DROP COLUMN notify;

-- Whether its releases are compared with their repositories.
ALTER TABLE watches ADD COLUMN source BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE watches SET source = TRUE WHERE id IN (SELECT watch_id FROM source_watches);
DROP TABLE source_watches;

-- An update's review is a job. It is unfinished for as long as it has a `request`.
DROP INDEX updates_by_hold;
ALTER TABLE updates DROP COLUMN held_until;
ALTER TABLE updates DROP COLUMN resumptions;

-- A node writes this to learn whether the database takes writes.
ALTER TABLE installation ADD COLUMN probed_at BIGINT;
