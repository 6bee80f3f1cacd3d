// An agent looks after the mail and calendar of me@example.com, through a server named `workspace`.
// It has no Drive, no other account, and no local files apart from /srv/outbox.

@id("read-mail-and-calendar")
@consent("none")
permit (principal, action == Action::"read", resource)
when {
    resource in [Item::"workspace/me@example.com/gmail", Item::"workspace/me@example.com/calendar"]
};

// A draft reaches nobody.
@id("write-drafts")
@consent("none")
permit (principal, action == Action::"create", resource in Item::"workspace/me@example.com/gmail/drafts");

// Sending and inviting are `share`, which is signed each time whatever a rule says.
@id("ask-about-changes")
permit (principal, action in [Action::"create", Action::"update", Action::"share"], resource)
when {
    resource in [Item::"workspace/me@example.com/gmail", Item::"workspace/me@example.com/calendar"]
};

@id("ask-about-attachments")
permit (principal, action == Action::"read", resource in Path::"/srv/outbox");

// A filter goes on acting after the session has ended, and can forward mail.
@id("no-filters")
forbid (principal, action, resource) when { context.tool == "manage_gmail_filter" };

@id("never-delete")
forbid (principal, action == Action::"delete", resource);
