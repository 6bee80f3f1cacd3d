// A team's policy, with each kind of rule: places, patterns, facts, history and limits.

@id("ask")
permit (principal, action, resource);

@id("reads-pass") @consent("none")
permit (principal, action == Action::"read", resource in Path::"/home/dev/work");

@id("tracker-reads-pass") @consent("none")
permit (principal, action == Action::"read", resource in Item::"github/default/acme");

@id("edits-pass") @consent("none")
permit (principal, action in [Action::"create", Action::"update"], resource in Path::"/home/dev/work/app1");

@id("docs-pass") @consent("none")
permit (principal, action == Action::"connect", resource)
when { resource in Site::"docs.rs" || resource in Site::"crates.io" };

@id("builds-pass") @consent("none")
permit (principal, action == Action::"execute", resource in Command::"cargo");

@id("no-keys")
forbid (principal, action, resource is Path)
when { resource.name like "*.pem" || resource.name == ".env" };

@id("no-customers")
forbid (principal, action, resource in Path::"/home/dev/work/app2/customers");

@id("no-payroll")
forbid (principal, action, resource in Item::"github/default/acme/repo7");

@id("no-pastebin")
forbid (principal, action, resource in Site::"pastebin.com");

@id("migrations") @consent("each-time")
permit (principal, action, resource is Path) when { resource.path like "*/migrations/*" };

@id("publishing") @consent("each-time")
permit (principal, action == Action::"execute", resource in Command::"git push");

@id("own-domain")
forbid (principal, action == Action::"share", resource)
when { context.facts.hasTag("to") && !(context.facts.getTag("to") like "*@example.com") };

@id("not-main")
forbid (principal, action, resource)
when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "main" };

@id("after-the-web") @consent("each-time")
permit (principal, action in [Action::"create", Action::"update", Action::"delete"], resource)
unless { ["docs.rs", "crates.io"].containsAll(context.session.sites) };

@id("deletes") @limit("20/1h")
permit (principal, action == Action::"delete", resource);

@id("reviewer-only-reads")
forbid (principal == Agent::"reviewer", action in [Action::"create", Action::"update", Action::"delete"], resource);
