-- Times are milliseconds on the host's clock. Columns that hold JSON say which type it is.

CREATE TABLE installation (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    lineage TEXT NOT NULL, -- Lineage
    clock_ms INTEGER NOT NULL, -- what the host's clock read...
    uptime_ms INTEGER NOT NULL -- ...when the machine had been up this long
) STRICT;

CREATE TABLE snapshots (
    digest TEXT PRIMARY KEY,
    text TEXT NOT NULL, -- Snapshot
    signed TEXT NOT NULL -- Signed
) STRICT;

CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    ends TEXT, -- a copy of the entry's own field, for the index
    entry TEXT NOT NULL, -- Entry
    hash TEXT NOT NULL
) STRICT;
CREATE INDEX audit_ends ON audit (ends) WHERE ends IS NOT NULL;

-- Which call, by its audit entry, used which approval or grant.
CREATE TABLE uses (
    cover TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (cover, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    client TEXT NOT NULL -- the process that started it
) STRICT;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    actor TEXT NOT NULL,
    token TEXT UNIQUE, -- its digest
    host TEXT, -- for a session without a token, which ends with this host
    parent TEXT,
    opened INTEGER NOT NULL,
    used INTEGER NOT NULL,
    ended TEXT
) STRICT;
CREATE INDEX sessions_open ON sessions (id) WHERE ended IS NULL;

-- Arguments are never here: SQLite would keep them after the row was deleted.
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    call TEXT NOT NULL, -- the digest that identical calls share
    status TEXT NOT NULL,
    request TEXT NOT NULL, -- Request
    changed INTEGER NOT NULL,
    deadline INTEGER, -- null once it has ended
    signed TEXT, -- Signed
    denial TEXT,
    denial_told INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX approvals_call ON approvals (session, call);
CREATE INDEX approvals_open ON approvals (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX approvals_ended ON approvals (changed) WHERE deadline IS NULL;

-- A call that is being held, or (not active) a host that answered `pending` and expects a retry.
CREATE TABLE waiters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    approval TEXT NOT NULL,
    host TEXT NOT NULL,
    active INTEGER NOT NULL
) STRICT;
CREATE INDEX waiters_approval ON waiters (approval);

CREATE TABLE tickets (
    nonce TEXT PRIMARY KEY,
    ticket TEXT NOT NULL, -- Ticket
    issued INTEGER NOT NULL
) STRICT;

CREATE TABLE nonces (nonce TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Only `signed` gives authority. The other columns find a grant, or end it.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    signed TEXT NOT NULL, -- Signed
    terms TEXT NOT NULL, -- their digest
    session TEXT,
    deadline INTEGER,
    ended TEXT
) STRICT;
CREATE INDEX grants_terms ON grants (terms) WHERE ended IS NULL;
CREATE INDEX grants_session ON grants (session) WHERE ended IS NULL;
CREATE INDEX grants_deadline ON grants (deadline) WHERE ended IS NULL;

CREATE TABLE grant_places (
    holder TEXT NOT NULL, -- a session, or '' for all
    place TEXT NOT NULL,
    grant_id TEXT NOT NULL,
    PRIMARY KEY (holder, place, grant_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX grant_places_grant ON grant_places (grant_id);

-- Writes that were sent and have no receipt.
CREATE TABLE attempts (
    seq INTEGER PRIMARY KEY, -- the call's audit entry
    call TEXT NOT NULL,
    host TEXT -- null once the outcome is given up as unknown
) STRICT;
CREATE INDEX attempts_call ON attempts (call);

CREATE TABLE servers (
    identity TEXT PRIMARY KEY,
    description TEXT NOT NULL, -- ServerIdentity
    tools TEXT NOT NULL,
    seen INTEGER NOT NULL
) STRICT;

CREATE TABLE toolsets (
    digest TEXT PRIMARY KEY,
    tools TEXT NOT NULL -- Toolset
) STRICT;

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    signed TEXT NOT NULL -- Signed
) STRICT;

CREATE TABLE guesses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    surface TEXT NOT NULL,
    time INTEGER NOT NULL
) STRICT;

-- A session has one turn at most. Those that have ended are only in the audit log.
CREATE TABLE turns (
    session TEXT PRIMARY KEY,
    turn TEXT NOT NULL -- Turn
) STRICT;

-- Drafts and proposals. Their arguments are in a private file, and only `signed` gives authority.
CREATE TABLE read_sets (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    status TEXT NOT NULL,
    open INTEGER NOT NULL, -- whether it still has its file
    revision INTEGER NOT NULL,
    outline TEXT NOT NULL, -- Outline
    changed INTEGER NOT NULL,
    signed TEXT -- Signed
) STRICT;
CREATE INDEX read_sets_session ON read_sets (session);
CREATE INDEX read_sets_open ON read_sets (session) WHERE open;
CREATE INDEX read_sets_ended ON read_sets (changed) WHERE NOT open;

CREATE TABLE set_tickets (
    nonce TEXT PRIMARY KEY,
    set_id TEXT NOT NULL,
    ticket TEXT NOT NULL -- readset::confirm::Ticket
) STRICT;

CREATE TABLE set_reads (
    seq INTEGER PRIMARY KEY, -- the call's audit entry
    turn TEXT NOT NULL,
    handle TEXT NOT NULL,
    attempt TEXT NOT NULL, -- Attempt
    host TEXT, -- null once it has an outcome
    outcome TEXT NOT NULL,
    reason TEXT,
    receipt TEXT -- Receipt
) STRICT;
CREATE INDEX set_reads_turn ON set_reads (turn, handle);
CREATE INDEX set_reads_running ON set_reads (host) WHERE host NOT NULL;

-- The last is in force. The keys themselves are in files.
CREATE TABLE receipt_keys (id TEXT PRIMARY KEY) STRICT;
