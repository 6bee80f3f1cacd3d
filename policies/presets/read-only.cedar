// Reads pass without a question. Nothing else is permitted, so anything else is refused.
@id("reads-pass")
@consent("none")
permit (principal, action == Action::"read", resource);
