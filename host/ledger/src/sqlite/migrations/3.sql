-- The id of the `serve` token that the session's agent presented. It is null for a local host.
ALTER TABLE sessions ADD COLUMN agent_token TEXT;
