// An agent works on one project, /srv/app, and on its repository at GitHub, octo/app.
// No other file or item is permitted, so a call on one is refused without a question.

@id("read-the-project")
@consent("none")
permit (principal, action == Action::"read", resource in Path::"/srv/app");

@id("edit-code-and-tests")
@consent("none")
permit (principal, action in [Action::"create", Action::"update"], resource)
when { resource in [Path::"/srv/app/src", Path::"/srv/app/tests"] };

@id("ask-about-the-rest-of-the-project")
permit (principal, action, resource in Path::"/srv/app");

// A search or a diff of the whole project goes on without this folder.
@id("no-secrets")
forbid (principal, action, resource in Path::"/srv/app/secrets");

@id("sign-each-migration")
@consent("each-time")
permit (
    principal,
    action in [Action::"create", Action::"update", Action::"delete"],
    resource in Path::"/srv/app/migrations"
);

@id("read-the-repository")
@consent("none")
permit (principal, action == Action::"read", resource in Item::"github/default/octo/app");

@id("ask-about-the-repository")
permit (principal, action, resource in Item::"github/default/octo/app");

@id("people-merge")
forbid (principal, action, resource) when { context.tool == "merge_pull_request" };

// These let the agent work in a run. It fetches crates freely, and asks about any other site.
@id("ask-about-sites-and-commands")
permit (principal, action in [Action::"connect", Action::"execute"], resource);

@id("fetch-crates")
@consent("none")
permit (principal, action == Action::"connect", resource in Site::"crates.io");

@id("no-pastebin")
forbid (principal, action, resource in Site::"pastebin.com");
