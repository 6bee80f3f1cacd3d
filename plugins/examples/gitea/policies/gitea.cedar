@id("not-on-main")
forbid (principal, action, resource)
when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "main" };
