// Reads pass without a question.
@id("reads-pass")
@consent("none")
permit (principal, action == Action::"read", resource);

// Anything else may be asked about.
@id("ask-about-the-rest")
permit (principal, action, resource);
