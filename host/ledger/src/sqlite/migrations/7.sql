-- What sessions have read. Sessions that share a history have the same `history`, which is the id of
-- one of them. A history has no row until something has been read.
CREATE TABLE histories (
    id TEXT PRIMARY KEY,
    read TEXT NOT NULL, -- SessionHistory
    changed INTEGER NOT NULL
) STRICT;
CREATE INDEX histories_changed ON histories (changed);

ALTER TABLE sessions ADD COLUMN history TEXT;
-- The process of the agent's client that last acted in the session, if its hook or `install` says so.
ALTER TABLE sessions ADD COLUMN client TEXT;

WITH RECURSIVE delegated (id, top) AS (
    SELECT id, id FROM sessions WHERE parent IS NULL
    UNION ALL
    SELECT sessions.id, top FROM sessions JOIN delegated ON sessions.parent = delegated.id
)
UPDATE sessions SET history = top FROM delegated WHERE delegated.id = sessions.id;

CREATE INDEX sessions_history ON sessions (history);
CREATE INDEX sessions_client ON sessions (client) WHERE client IS NOT NULL;
