// A proposed change. It means to stop asking about edits in `src`, and to protect `main`.
// It also drops `no-customer-data` by mistake, which the replay shows.

@id("read-the-project")
@consent("none")
permit (principal, action == Action::"read", resource in Path::"/srv/app");

@id("ask-about-the-rest")
permit (principal, action, resource);

@id("edit-the-source")
@consent("none")
permit (principal, action in [Action::"create", Action::"update"], resource in Path::"/srv/app/src");

@id("protect-main")
forbid (principal, action, resource)
when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "main" };
