// All agents together may delete 20 things an hour. You sign for each call after that.
// A folder counts as the files in it. Build output is left out, so that cleaning it uses nothing up.

@id("limit-deletes")
@limit("20/1h")
permit (principal, action == Action::"delete", resource)
unless { resource in Path::"/srv/app/target" };
