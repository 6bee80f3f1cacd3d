// Nothing is pushed, committed or merged to `main`, by the GitHub server, the git server, the shell or a run.

// `from` is where a local branch gets its commits, so catching up with the remote's `main` is allowed.
@id("protect-main")
forbid (principal, action, resource)
when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "main" }
unless {
    context.facts.hasTag("from") &&
    ["@{upstream}", "origin/main"].contains(context.facts.getTag("from"))
};

// `?` is a branch that cannot be known before the call runs, such as the one that a pull request is merged into.
// Without this rule, such a call would be put to a person.
@id("name-the-branch")
forbid (principal, action, resource)
when { context.facts.hasTag("branch") && context.facts.getTag("branch") == "?" };
