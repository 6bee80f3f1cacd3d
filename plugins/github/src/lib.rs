//! Guards GitHub's `github-mcp-server`.

mod branches;
mod checks;
mod places;
mod reads;
mod requests;
mod writes;

use countersign_plugin::{Call, Categorizer, Effect, Field, KnownTool, Object, Operand, Outline};
use countersign_plugin::{RequestCategorizer, Resolver, Resource, Result, export, path};
use tool_table::{Table, plain};

#[rustfmt::skip]
const TABLE: Table = Table {
    tools: &[reads::TOOLS, writes::TOOLS],
    fallback: places::WIDEST,
    fields: &[
        ("Method", "method"), ("Action", "action"), ("Verdict", "event"), ("Commit", "commitID"),
        ("Reviewers", "reviewers"), ("Assignees", "assignees"), ("Public", "public"),
        ("Private", "private"), ("Organization", "organization"), ("Merge method", "merge_method"),
        ("From", "head"), ("From", "from_branch"), ("Into", "base"), ("Branch", "branch"),
        ("Workflow", "workflow_id"), ("Run", "run_id"), ("Ref", "ref"), ("Inputs", "inputs"),
        ("Thread", "threadId"), ("Thread", "threadID"), ("Comment", "commentNodeID"),
        ("State", "state"), ("Draft", "draft"), ("Name", "name"), ("New name", "new_name"),
        ("File", "path"), ("File", "filename"), ("Query", "query"), ("Title", "title"),
        ("Message", "message"), ("Reaction", "reaction"), ("Body", "body"),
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
    let pin = given("expectedHeadSha");
    match (call.tool.as_str(), pin) {
        ("update_pull_request_branch", Some(commit)) => Some(commit),
        ("update_pull_request_branch", None) => Some("none".into()),
        ("merge_pull_request", pin) => Some(match pin.or_else(|| given("sha")) {
            Some(commit) => {
                format!("{commit}, but server v1.10.1 ignores it and merges the latest")
            }
            None => "none: whatever the branch holds by then is merged".into(),
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use countersign_plugin::Category;

    use super::*;

    #[test]
    fn the_table_matches_the_servers_tool_list() {
        let mut known = TABLE.known();
        known.sort_by(|a, b| a.name.cmp(&b.name));
        let listed: Vec<&str> =
            include_str!("../tools.tsv").lines().filter(|line| !line.starts_with('#')).collect();
        assert_eq!(known.len(), listed.len());
        for (mut tool, line) in known.into_iter().zip(listed) {
            tool.arguments.sort();
            let access = if tool.categories == [Category::Read] { "read" } else { "write" };
            let ours = format!("{}\t{access}\t{}", tool.name, tool.arguments.join(" "));
            assert_eq!(ours.trim_end(), line);
        }
    }
}
