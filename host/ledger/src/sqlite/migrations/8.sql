-- The steps that have been sent of plans which have not finished.
CREATE TABLE plan_steps (
    call TEXT NOT NULL, -- the key that identical calls share
    name TEXT NOT NULL,
    place TEXT NOT NULL,
    seq INTEGER NOT NULL, -- the audit entry of the call that last sent it
    is_done INTEGER NOT NULL, -- 0 until the service says that it succeeded
    PRIMARY KEY (call, name)
) STRICT;
