// Mail, invitations and Drive files go only to people at example.com. Each is still signed.

// `to` is one bare address, `@DOMAIN` or `anyone`. A chat channel or `@ana` is none of those, and is left alone.
@id("mail-stays-inside")
forbid (principal, action == Action::"share", resource)
when {
    context.facts.hasTag("to") &&
    (context.facts.getTag("to") like "*@*" || context.facts.getTag("to") == "anyone")
}
unless {
    context.facts.hasTag("to") &&
    (context.facts.getTag("to") like "*@example.com" ||
     (context.facts.getTag("to") like "@*" && !(context.facts.getTag("to") like "*.*")))
};

// `?` stands for recipients that the call does not show, as in a reply to all. The agent can list them
// instead. It cannot list an event's guests or a folder's readers, so those are left to the person who signs.
@id("name-the-recipients")
forbid (principal, action == Action::"share", resource)
when { context.facts.hasTag("to") && context.facts.getTag("to") == "?" }
unless { resource.path like "*/calendar/*" || resource.path like "*/drive/*" };
