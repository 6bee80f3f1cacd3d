-- Tools' definitions, so that a person can classify a server while it is not running, and see what changed.
CREATE TABLE definitions (
    digest TEXT PRIMARY KEY,
    definition TEXT NOT NULL
) STRICT;

-- For each server that a host has run, the tools that its plugins do not know.
CREATE TABLE unknown_tools (
    server TEXT PRIMARY KEY, -- the digest of its identity
    tools TEXT NOT NULL
) STRICT;

-- The classification in force for each tool. The columns beside `signed` are copies, for finding it.
CREATE TABLE classifications (
    server TEXT NOT NULL,
    program TEXT NOT NULL,
    tool TEXT NOT NULL,
    definition TEXT, -- the digest that it pins
    signed TEXT NOT NULL,
    PRIMARY KEY (server, program, tool)
) STRICT;

CREATE TRIGGER classifications_added AFTER INSERT ON classifications
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER classifications_changed AFTER UPDATE ON classifications
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER classifications_removed AFTER DELETE ON classifications
BEGIN UPDATE revision SET count = count + 1; END;
