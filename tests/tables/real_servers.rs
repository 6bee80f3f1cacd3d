//! The bundled tables against the tool lists of their servers. No tool is called, and the servers have
//! no network, since some report on their use.

use serde_json::{Value, json};

use crate::support::{World, peers};

/// The table knows the server's tools and arguments, apart from `left_out`, and calls no write a read.
/// `command` is a program in the folder of servers, after any variables that it needs.
#[track_caller]
fn assert_fits(table: &str, command: &str, tools: usize, left_out: &[&str]) {
    assert_lacks_only(table, command, tools, json!({"tools": left_out, "arguments": {}}));
}

#[track_caller]
fn assert_lacks_only(table: &str, command: &str, tools: usize, unknown: Value) {
    let Some(peers) = peers(&format!("the real server of {table}")) else { return };
    let folder = peers.join("table-servers");
    let command = command.split(' ').map(|word| word.replace('$', &folder.to_string_lossy()));
    // An installation has compiled code at hand.
    let world = World::new();
    let mut test = world.command(&["plugin", "test", table, "--json", "--"]);
    test.args(["unshare", "--map-root-user", "--net", "env"]).args(command);
    let trial: Value = World::finish(&mut test).json();
    let expected = json!({"listed": tools, "unknown": unknown, "writes_called_reads": []});
    assert_eq!(trial["server"], expected);
}

#[test]
fn aws_documentation_knows_both_partitions() {
    let server = "$/python/bin/awslabs.aws-documentation-mcp-server";
    assert_fits("aws-documentation", server, 5, &[]);
    assert_fits(
        "aws-documentation",
        &format!("AWS_DOCUMENTATION_PARTITION=aws-cn {server}"),
        2,
        &[],
    );
}

#[test]
fn brave_search_knows_both_servers() {
    assert_fits(
        "brave-search",
        "BRAVE_API_KEY=x $/node_modules/.bin/brave-search-mcp-server",
        8,
        &[],
    );
    assert_fits(
        "brave-search",
        "BRAVE_API_KEY=x $/node_modules/.bin/mcp-server-brave-search",
        2,
        &[],
    );
}

#[test]
fn chrome_devtools_knows_all_but_what_acts_on_a_page() {
    let acts =
        ["click", "drag", "fill", "fill_form", "handle_dialog", "hover", "press_key", "type_text"];
    let server = "$/node_modules/.bin/chrome-devtools-mcp --no-usage-statistics";
    assert_fits("chrome-devtools", server, 33, &acts);
}

#[test]
fn context7_knows_the_old_tools_and_the_new() {
    assert_fits("context7", "node $/node_modules/@upstash/context7-mcp/dist/index.js", 2, &[]);
    assert_fits("context7", "node $/node_modules/context7-1/dist/index.js", 2, &[]);
}

#[test]
fn exa_knows_every_tool_that_can_be_switched_on() {
    let tools = countersign_components::bundled::table("exa").unwrap().text;
    let tools = countersign_components::table::tools_in(tools).join(",");
    let server = format!("EXA_API_KEY=x ENABLED_TOOLS={tools} $/node_modules/.bin/exa-mcp-server");
    assert_fits("exa", &server, 11, &[]);
}

#[test]
fn figma_knows_the_server_from_npm() {
    assert_fits("figma", "FIGMA_API_KEY=x $/node_modules/.bin/figma-developer-mcp --stdio", 2, &[]);
}

#[test]
fn firecrawl_knows_the_tools_that_fetch_pages() {
    let tools = "agent agent_status feedback interact interact_stop monitor_check monitor_checks \
                 monitor_create monitor_delete monitor_get monitor_list monitor_run monitor_update \
                 parse search_feedback";
    let tools: Vec<_> = tools.split(' ').map(|tool| format!("firecrawl_{tool}")).collect();
    let arguments = json!({
        "firecrawl_crawl": ["webhook", "webhookHeaders"], "firecrawl_scrape": ["actions", "profile"],
    });
    let server = "FIRECRAWL_API_KEY=x $/node_modules/.bin/firecrawl-mcp";
    assert_lacks_only("firecrawl", server, 26, json!({"tools": tools, "arguments": arguments}));
}

#[test]
fn google_maps_knows_its_server() {
    let server = "GOOGLE_MAPS_API_KEY=x $/node_modules/.bin/mcp-server-google-maps";
    assert_fits("google-maps", server, 7, &[]);
}

#[test]
fn next_devtools_knows_its_server() {
    assert_fits("next-devtools", "$/node_modules/.bin/next-devtools-mcp", 4, &[]);
}

#[test]
fn perplexity_knows_its_server() {
    assert_fits("perplexity", "PERPLEXITY_API_KEY=x $/node_modules/.bin/perplexity-mcp", 4, &[]);
}

#[test]
fn puppeteer_knows_all_but_what_acts_on_a_page_or_chooses_the_browser() {
    let tools = ["click", "fill", "hover", "select"].map(|tool| format!("puppeteer_{tool}"));
    let arguments = json!({"puppeteer_navigate": ["allowDangerous", "launchOptions"]});
    let server = "$/node_modules/.bin/mcp-server-puppeteer";
    assert_lacks_only("puppeteer", server, 7, json!({"tools": tools, "arguments": arguments}));
}

#[test]
fn sequential_thinking_knows_its_server() {
    assert_fits(
        "sequential-thinking",
        "$/node_modules/.bin/mcp-server-sequential-thinking",
        1,
        &[],
    );
}

#[test]
fn shadcn_knows_its_server() {
    assert_fits("shadcn", "$/node_modules/.bin/shadcn mcp", 7, &[]);
}

#[test]
fn slack_knows_its_server() {
    let server = "SLACK_BOT_TOKEN=x SLACK_TEAM_ID=x $/node_modules/.bin/mcp-server-slack";
    assert_fits("slack", server, 8, &[]);
}

/// Its feature `docs` fetches a schema before it lists any tool.
#[test]
fn supabase_knows_its_server_for_an_account_and_for_one_project() {
    let server = "SUPABASE_ACCESS_TOKEN=x $/node_modules/.bin/mcp-server-supabase --features \
                  account,branching,database,debugging,development,functions,storage";
    assert_fits("supabase", server, 31, &[]);
    assert_fits("supabase", &format!("{server} --project-ref p"), 22, &[]);
}

#[test]
fn tavily_knows_its_server() {
    assert_fits("tavily", "TAVILY_API_KEY=x $/node_modules/.bin/tavily-mcp", 5, &[]);
}

#[test]
fn time_knows_its_server() {
    assert_fits("time", "$/python/bin/mcp-server-time", 2, &[]);
}

#[test]
fn the_github_plugin_knows_the_server_from_npm() {
    assert_fits("github", "$/node_modules/.bin/mcp-server-github", 26, &[]);
}
