// No UPDATE or DELETE without WHERE on the server named `production`. This also refuses TRUNCATE.

@id("sql-needs-where")
forbid (principal, action, resource in Item::"production")
when { context.facts.hasTag("has-where") && context.facts.getTag("has-where") == "false" };

// For SQL that cannot be seen into, `has-where` is `?`. A query or an insert that only calls one of your own
// functions is put to a person. Anything else could hide an update, so it is refused.
@id("no-hidden-statements")
forbid (principal, action, resource in Item::"production")
when { context.facts.hasTag("has-where") && context.facts.getTag("has-where") == "?" }
unless {
    context.facts.hasTag("statement") && ["select", "insert"].contains(context.facts.getTag("statement"))
};

// A database's own client goes around the server, and no plugin reads its SQL.
@id("sign-for-database-clients")
@consent("each-time")
permit (principal, action == Action::"execute", resource)
when { ["psql", "mysql", "mariadb"].contains(resource.name) };
