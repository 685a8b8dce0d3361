-- A series of this family is a stuck workload, or a group with the code of an error as its metric. The detail of a reading is
-- the cause, and its value is the number of pods that wait. The two tables below are worked out from those readings.
ALTER TYPE family ADD VALUE 'trouble';

-- Readings with no break between them.
CREATE TABLE incidents (
    series_id  bigint NOT NULL,
    began_at   timestamptz NOT NULL,
    -- 'infinity' while it lasts.
    ended_at   timestamptz NOT NULL,
    cluster_id integer NOT NULL,
    causes     text[] NOT NULL,
    PRIMARY KEY (series_id, began_at)
);
CREATE INDEX incidents_by_start ON incidents (cluster_id, began_at, series_id);
CREATE INDEX incidents_by_end ON incidents (cluster_id, ended_at);

-- When an incident began, changed its cause or ended. An empty cause stands for no trouble.
CREATE TABLE turns (
    series_id  bigint NOT NULL,
    time       timestamptz NOT NULL,
    cluster_id integer NOT NULL,
    was        text NOT NULL,
    cause      text NOT NULL,
    -- The most pods that waited before the next turn.
    peak       integer NOT NULL,
    -- What the snapshots around it show, as JSON.
    account    text,
    -- Since when it has waited for that, or for a second look after a late snapshot.
    due_since  timestamptz DEFAULT clock_timestamp(),
    PRIMARY KEY (series_id, time)
);
CREATE INDEX turns_by_time ON turns (cluster_id, time);
CREATE INDEX turns_due ON turns (cluster_id, time) WHERE due_since IS NOT NULL;

-- Incidents are still to be made of the findings that are recorded already. A transaction cannot use a value that it has added
-- to a type, so the server does that next.
ALTER TABLE reviews ADD lacks_incidents boolean NOT NULL DEFAULT false;
UPDATE reviews SET lacks_incidents = true;

-- Findings tell neither the cause nor the number of pods, so the snapshots in such an incident are judged again.
ALTER TABLE snapshots ADD lacks_causes boolean NOT NULL DEFAULT false;
CREATE INDEX snapshots_lacking_causes ON snapshots (cluster_id, taken_at) WHERE lacks_causes;
