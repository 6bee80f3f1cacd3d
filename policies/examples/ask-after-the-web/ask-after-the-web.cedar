// A web page can hold instructions for the agent. Once a session has read one, you sign for every write and
// connection. A program can do either, so `execute` is listed too. Sharing is always signed.

// Pages on this machine do not count, so that the agent can try out what it builds.
// A search or browser server reads pages for the agent without connecting to their sites, so name yours here.
@id("ask-after-the-web")
@consent("each-time")
permit (
    principal,
    action in [Action::"create", Action::"update", Action::"delete", Action::"connect", Action::"execute"],
    resource
)
when {
    !["localhost"].containsAll(context.session.sites) ||
    context.session.servers.containsAny([
        "brave-search", "exa", "firecrawl", "perplexity", "tavily", "chrome-devtools", "playwright", "puppeteer"
    ])
};
