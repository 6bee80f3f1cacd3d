-- What has run under each `@limit`.
CREATE TABLE limit_counts (
    key TEXT NOT NULL, -- the digest of what the rule matches
    time INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (key, time)
) STRICT, WITHOUT ROWID;
