//! Guards GitHub's `github-mcp-server`, local or remote, and the earlier server from npm.

mod branches;
mod checks;
mod facts;
mod npm;
mod places;
mod reads;
mod remote;
mod requests;
mod server;
mod writes;

use countersign_plugin::{Call, Categorizer, Effect, Field, KnownTool, Object, Operand, Outline};
use countersign_plugin::{RequestCategorizer, Resolver, Resource, Result, export, path};
use tool_table::{Table, plain};

#[rustfmt::skip]
const TABLE: Table = Table {
    tools: &[reads::TOOLS, writes::TOOLS, remote::TOOLS, npm::TOOLS],
    fallback: places::WIDEST,
    fields: &[
        ("Method", "method"), ("Action", "action"), ("Verdict", "event"), ("Commit", "commitID"),
        ("Commit", "commit_id"),
        ("Reviewers", "reviewers"), ("Assignees", "assignees"), ("Public", "public"),
        ("Private", "private"), ("Organization", "organization"), ("Merge method", "merge_method"),
        ("From", "head"), ("From", "from_branch"), ("Into", "base"), ("Branch", "branch"),
        ("Workflow", "workflow_id"), ("Run", "run_id"), ("Ref", "ref"), ("Inputs", "inputs"),
        ("Thread", "threadId"), ("Thread", "threadID"), ("Comment", "commentNodeID"),
        ("State", "state"), ("Draft", "draft"), ("Name", "name"), ("New name", "new_name"),
        ("File", "path"), ("File", "filename"), ("Query", "query"), ("Title", "title"),
        ("Message", "message"), ("Reaction", "reaction"), ("Body", "body"),
        ("Query", "q"), ("Task", "problem_statement"),
    ],
};

struct GitHub;

export!(GitHub: Categorizer, RequestCategorizer, Resolver);

impl Categorizer for GitHub {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(TABLE.known())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        if let Some(tool) = TABLE.find(call) {
            checks::check(call, tool)?;
        }
        TABLE.effects(call)
    }
}

impl RequestCategorizer for GitHub {
    fn categorize_request(call: &Call) -> Result<Vec<Effect>> {
        requests::effects(call)
    }
}

impl Resolver for GitHub {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let operand = match operand {
            Operand::Item(segments) => Operand::Item(places::canonical(segments)),
            other => other,
        };
        Resource::from_operand(operand, |typed| path::absolute(call, typed))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let mut outline = TABLE.outline(call);
        if let Some(value) = pinned_commit(call) {
            outline.fields.insert(0, Field { label: "Pinned commit".into(), value });
        }
        Ok(outline)
    }
}

/// For a merge: which commit it is tied to, so that a push after signing cannot ride along.
fn pinned_commit(call: &Call) -> Option<String> {
    let given = |name| call.arguments().get(name).map(plain).filter(|commit| !commit.is_empty());
    // Each server ignores the other's name for the pin.
    let is_npm = given("pull_number").is_some();
    let pin = given(if is_npm { "expected_head_sha" } else { "expectedHeadSha" });
    match (call.tool.as_str(), pin) {
        ("update_pull_request_branch", Some(commit)) => Some(commit),
        ("update_pull_request_branch", None) => Some("none".into()),
        ("merge_pull_request", pin) => Some(match pin.or_else(|| given("sha")) {
            Some(commit) => {
                let server = if is_npm { "this server" } else { "server v1.10.1" };
                format!("{commit}, but {server} ignores it and merges the latest")
            }
            None => "none: whatever the branch holds by then is merged".into(),
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use countersign_plugin::Category;

    use super::*;

    #[test]
    fn the_table_matches_the_servers_tool_lists() {
        let lists = [include_str!("../tools.tsv"), include_str!("../other-tools.tsv")];
        let mut listed = BTreeMap::<_, BTreeSet<_>>::new();
        for line in lists.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#')) {
            let mut words = line.split_ascii_whitespace().map(String::from);
            let (name, access) = (words.next().unwrap(), words.next().unwrap());
            listed.entry((name, access == "read")).or_default().extend(words);
        }
        let row = |tool: KnownTool| {
            ((tool.name, tool.categories == [Category::Read]), tool.arguments.into_iter().collect())
        };
        let known: Vec<_> = TABLE.known().into_iter().map(row).collect();
        assert_eq!(known.len(), listed.len());
        assert_eq!(BTreeMap::from_iter(known), listed);
    }
}
