-- A watch whose name has a `*` covers every package that matches. It announces what was published after `began_at`.
ALTER TABLE watches ADD COLUMN is_pattern BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE watches ADD COLUMN began_at BIGINT NOT NULL DEFAULT 0;
UPDATE watches SET is_pattern = (name LIKE '%*%'), began_at = unixepoch() * 1000;
CREATE INDEX watches_by_kind ON watches (is_pattern, ecosystem);

-- How far each feed has been read. The numbers of one address mean nothing at another.
CREATE TABLE feeds (
    ecosystem TEXT NOT NULL,
    address TEXT NOT NULL,
    -- Null until there is a watch to read it for.
    serial BIGINT,
    -- The serial and the head at the last rewind, so that a head that is merely out of date causes only one.
    last_rewind TEXT,
    -- Whether it has named a package of the default registry, and so is no private registry's own.
    names_public_packages BOOLEAN NOT NULL DEFAULT FALSE,
    next_read_at BIGINT NOT NULL,
    caught_up_at BIGINT NOT NULL,
    last_change_at BIGINT,
    last_error TEXT,
    failures BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (ecosystem, address)
);

-- What a feed has said of a package. However often it repeats a name, that is one poll to make.
CREATE TABLE hints (
    ecosystem TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The watched name that this one is one slip away from.
    resembles TEXT,
    hinted_at BIGINT NOT NULL,
    -- Null while all its watches are paused.
    poll_at BIGINT,
    -- Null once it has been polled.
    waiting_since BIGINT,
    last_error TEXT,
    PRIMARY KEY (ecosystem, name)
);
CREATE INDEX hints_by_time ON hints (poll_at);

-- What a poll has observed and no event tells yet.
CREATE TABLE pending_reviews (
    uid TEXT PRIMARY KEY,
    ecosystem TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    observed_at BIGINT NOT NULL,
    has_hook BOOLEAN NOT NULL,
    -- JSON.
    observation TEXT NOT NULL
);
CREATE INDEX pending_reviews_by_package ON pending_reviews (ecosystem, name);
CREATE INDEX pending_reviews_by_urgency ON pending_reviews (has_hook DESC, observed_at);

-- One row for each event, with what it is found by. It is apart from the events' JSON, so that a search reads little.
CREATE TABLE inbox (
    event_id BIGINT PRIMARY KEY REFERENCES events (id) ON DELETE CASCADE,
    ecosystem TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    noticed_at BIGINT NOT NULL,
    -- 0 is info, 1 medium and 2 high.
    severity BIGINT NOT NULL,
    is_open BOOLEAN NOT NULL,
    -- Whether a public service shows it to anyone, as one of the latest releases.
    is_public BOOLEAN NOT NULL DEFAULT FALSE,
    note TEXT,
    resolved_at BIGINT
);

-- Of the events so far, those with findings are open. In JSON, a package's own text cannot hold a bare quote.
INSERT INTO inbox (event_id, ecosystem, name, version, noticed_at, severity, is_open)
SELECT id, event ->> 'ecosystem', event ->> 'name', event ->> 'version', unixepoch(event ->> 'timestamp') * 1000, severity, severity > 0
FROM (SELECT id, event, CASE WHEN event LIKE '%"severity":"high"%' THEN 2 WHEN event LIKE '%"severity":"medium"%' THEN 1 ELSE 0 END AS severity FROM events);

-- The names in `inbox`, each once and also in lower case, so that a search for a part of one reads each once.
CREATE TABLE inbox_names (
    name TEXT PRIMARY KEY,
    lower_case TEXT NOT NULL
);
INSERT INTO inbox_names SELECT DISTINCT name, lower(name) FROM inbox;

CREATE INDEX inbox_by_state ON inbox (is_open, severity, event_id, noticed_at, ecosystem, name);
CREATE INDEX inbox_by_name ON inbox (name, is_open, severity, event_id);
CREATE INDEX inbox_in_public ON inbox (event_id) WHERE is_public;
