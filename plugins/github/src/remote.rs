//! The tools that only GitHub's remote server has.

use tool_table::{Tool, create, read, share, tool};

use crate::places::*;

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("create_pull_request_with_copilot", "owner repo base_ref problem_statement title", &[
        create(PULLS), share(PULLS),
    ]).says("Hand a task to Copilot, which opens a pull request"),
    tool("get_copilot_job_status", "owner repo id", &[read(PULLS).subtree()]),
    // A space holds files and issues of any repositories.
    tool("get_copilot_space", "owner name", &[read(SPACE), read(ACCOUNT).shows_files()]),
    tool("list_copilot_spaces", "", &[read(SPACES)]),
    tool("github_support_docs_search", "query", &[read(DOCUMENTATION)]),
];
