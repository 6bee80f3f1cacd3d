// The agent `analyst` reads /srv/data and may leave reports in one folder. It changes nothing else,
// and no other agent may do anything. Start its server with `--actor analyst`.

@id("read-the-data")
@consent("none")
permit (principal == Agent::"analyst", action == Action::"read", resource in Path::"/srv/data");

@id("sign-each-read-of-personal-data")
@consent("each-time")
permit (principal, action == Action::"read", resource in Path::"/srv/data/personal");

// A write over an existing report is an update, which nothing permits.
@id("ask-about-new-reports")
permit (principal == Agent::"analyst", action == Action::"create", resource in Path::"/srv/reports");
