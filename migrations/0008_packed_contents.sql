-- A large cluster's objects are compressed one by one with Zstandard. They are much alike, so each is compressed against
-- the cluster's dictionary: some of its objects, joined. It is set once, with the first object that needs it.
ALTER TABLE clusters ADD COLUMN dictionary bytea;

-- A row has its text either in body or in packed.
ALTER TABLE contents ALTER COLUMN body DROP NOT NULL, ADD COLUMN packed bytea;
