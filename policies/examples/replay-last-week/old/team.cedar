// The policy that last week's calls were made under.

@id("read-the-project")
@consent("none")
permit (principal, action == Action::"read", resource in Path::"/srv/app");

@id("ask-about-the-rest")
permit (principal, action, resource);

@id("no-customer-data")
forbid (principal, action, resource in Path::"/srv/app/data");
