-- What is recorded of each snapshot, and outlives it. docs/storage.md explains the shape.

-- When each side was collected, an hour to a row. Never pruned, so that thinning is not taken for a gap.
CREATE TABLE collections (
    cluster_id integer NOT NULL REFERENCES clusters,
    hour       timestamptz NOT NULL,
    side       side NOT NULL,
    times      timestamptz[] NOT NULL,
    PRIMARY KEY (cluster_id, hour, side)
) WITH (fillfactor = 70);

-- One row for each cluster. Whoever writes the tables below locks it first, and so never waits for an ingest.
CREATE TABLE reviews (
    cluster_id      integer PRIMARY KEY REFERENCES clusters,
    -- The time of the newest snapshot that has been reviewed.
    reviewed_to     timestamptz,
    -- Gauges' readings that ended before this hour have been pruned. Their rollups remain.
    gauges_from     timestamptz,
    -- Grows whenever the readings of the family 'node' change.
    memory_revision bigint NOT NULL DEFAULT 0
);

CREATE TYPE family AS ENUM ('gauge', 'verdict', 'finding', 'node');

-- Something that has a value over time.
--   gauge:   metric is its name; part is a cause, resource or severity; the value is the figure.
--   verdict: the subject is a workload; the detail is "verdict restart-verdict".
--   finding: metric is its code; part is its field; the value is 1 to 3 for note to error; the detail is JSON.
--   node:    the subject is a group; the detail is JSON of what its nodes showed.
CREATE TABLE series (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id integer NOT NULL,
    family     family NOT NULL,
    -- SHA-256 of the five texts, each followed by a zero byte. They may be too long for an index.
    key        bytea NOT NULL,
    metric     text COLLATE "C" NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    namespace  text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    part       text COLLATE "C" NOT NULL,
    UNIQUE (cluster_id, family, key)
);

-- When a series had a value: from valid_from up to, but not including, valid_to.
CREATE TABLE readings (
    series_id  bigint NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to   timestamptz NOT NULL,
    value      double precision NOT NULL,
    cluster_id integer NOT NULL,
    family     family NOT NULL,
    detail     text NOT NULL,
    PRIMARY KEY (series_id, valid_from),
    CHECK (valid_from < valid_to)
);
CREATE INDEX readings_by_end ON readings (cluster_id, family, valid_to);

-- A gauge over an hour or a UTC day in which it changed. Between rows it keeps the last row's last value.
CREATE TABLE rollups (
    series_id bigint NOT NULL,
    start     timestamptz NOT NULL,
    -- These four are null if it had no value at all. The area is the value times the seconds for which it held.
    low       double precision,
    high      double precision,
    area      double precision,
    seconds   double precision,
    last      double precision,
    -- 1 or 24.
    hours     smallint NOT NULL,
    PRIMARY KEY (series_id, hours, start)
) WITH (fillfactor = 85);

-- Findings as they opened, changed and were resolved. Writers take turns, so ids become visible in order.
CREATE TABLE finding_events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    series_id  bigint NOT NULL,
    time       timestamptz NOT NULL,
    cluster_id integer NOT NULL,
    -- Severities from 1 to 3, and 0 for none.
    was        smallint NOT NULL,
    became     smallint NOT NULL,
    message    text NOT NULL
);
