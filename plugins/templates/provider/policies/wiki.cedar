// The provider gives each share the fact `to`.
@id("share-only-at-work")
forbid (principal, action == Action::"share", resource)
when { context.facts.hasTag("to") && !(context.facts.getTag("to") like "*@example.com") };

@id("reads-pass")
@consent("none")
permit (principal, action == Action::"read", resource);

@id("ask-about-the-rest")
permit (principal, action, resource);
