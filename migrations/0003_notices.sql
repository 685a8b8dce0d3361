-- For each webhook of the chat file, the last of finding_events that it was sent.
CREATE TABLE notices (
    name text COLLATE "C" PRIMARY KEY,
    sent bigint NOT NULL
);
