// A web page can hold instructions for the agent. Once a session has read one, you sign for every write and
// connection. A program can do either, so `execute` is listed too. Sharing is always signed.

// A search server reads pages for the agent without connecting to their sites, so name yours here.
@id("ask-after-the-web")
@consent("each-time")
permit (
    principal,
    action in [Action::"create", Action::"update", Action::"delete", Action::"connect", Action::"execute"],
    resource
)
when {
    !context.session.sites.isEmpty() ||
    context.session.servers.containsAny(["brave-search", "exa", "firecrawl", "perplexity", "tavily", "playwright"])
};
