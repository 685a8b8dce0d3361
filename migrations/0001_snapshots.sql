-- Clusters, their snapshots, and the objects in them. docs/storage.md explains the shape.

-- A writer locks the cluster's row first, so all changes to one cluster happen in turn.
CREATE TABLE clusters (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE
);

CREATE TYPE side AS ENUM ('kubernetes', 'aws');

-- One collection of one side of a cluster. Its objects are those whose spans hold taken_at.
CREATE TABLE halves (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id  integer NOT NULL REFERENCES clusters,
    side        side NOT NULL,
    taken_at    timestamptz NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    allow_list  integer NOT NULL,
    -- By kind: {"state": "collected" | "denied" | "failed", "detail": text, "objects": count}.
    kinds       jsonb NOT NULL,
    -- SHA-256 of its objects' hashes, in ascending order.
    digest      bytea NOT NULL,
    example     boolean NOT NULL DEFAULT false,
    UNIQUE (cluster_id, side, taken_at)
);

-- The newest half of each side at one time. An id always means the same pair: when a late half changes what was
-- newest at that time, the row is marked superseded and another takes its place.
CREATE TABLE snapshots (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id      integer NOT NULL REFERENCES clusters,
    taken_at        timestamptz NOT NULL,
    kubernetes_half bigint REFERENCES halves,
    aws_half        bigint REFERENCES halves,
    superseded      boolean NOT NULL DEFAULT false,
    -- Its figures, verdicts and findings have been recorded.
    reviewed        boolean NOT NULL DEFAULT false,
    CHECK (kubernetes_half IS NOT NULL OR aws_half IS NOT NULL)
);
CREATE UNIQUE INDEX snapshots_timeline ON snapshots (cluster_id, taken_at) WHERE NOT superseded;
CREATE INDEX snapshots_to_review ON snapshots (cluster_id, taken_at) WHERE NOT superseded AND NOT reviewed;
CREATE INDEX snapshots_by_kubernetes_half ON snapshots (kubernetes_half);
CREATE INDEX snapshots_by_aws_half ON snapshots (aws_half);

-- The two large tables have no foreign keys, whose checks would cost more than the inserts. Neither is shared between
-- clusters, so the cluster's lock is all that a writer needs.

-- Each distinct state of an object, once.
CREATE TABLE contents (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id integer NOT NULL,
    -- SHA-256 of the body, which holds the kind, namespace and name too.
    hash       bytea NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    namespace  text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    -- Trimmed JSON in its upstream schema. Text, so that it reads back byte for byte.
    body       text NOT NULL,
    UNIQUE (cluster_id, hash)
);

-- When an object had a content: from valid_from up to, but not including, valid_to. Each bound is the time of a half of
-- that side, or infinity.
CREATE TABLE spans (
    content_id bigint NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to   timestamptz NOT NULL,
    cluster_id integer NOT NULL,
    side       side NOT NULL,
    PRIMARY KEY (content_id, valid_from),
    CHECK (valid_from < valid_to)
);
CREATE INDEX spans_by_end ON spans (cluster_id, side, valid_to, valid_from);
CREATE INDEX spans_by_start ON spans (cluster_id, side, valid_from);
