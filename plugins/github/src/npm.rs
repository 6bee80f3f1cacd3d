//! The earlier server, npm's `@modelcontextprotocol/server-github`. Its calls have the same items and
//! safeguards as those of GitHub's own server, so that one policy holds for both.
//!
//! The tools that both servers have are in `reads` and `writes`, with the arguments of both.

use tool_table::{Tool, read, share, tool, update};

use crate::places::*;

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("get_issue", "owner repo issue_number", &[read(ISSUE), read(ISSUE_AS_PULL)]),
    tool("get_pull_request", "owner repo pull_number", &[read(PULL)]),
    // Each comment comes with the lines of the file that it is about.
    tool("get_pull_request_comments", "owner repo pull_number", &[
        read(PULL), read(FILES).subtree().shows_files(),
    ]),
    tool("get_pull_request_files", "owner repo pull_number", &[
        read(PULL), read(FILES).subtree().shows_files(),
    ]),
    tool("get_pull_request_reviews", "owner repo pull_number", &[read(PULL)]),
    tool("get_pull_request_status", "owner repo pull_number", &[read(PULL)]),
    tool("update_issue", "owner repo assignees body issue_number labels milestone state title", &[
        update(ISSUE), share(ISSUE).given("assignees"),
        update(ISSUE_AS_PULL), share(ISSUE_AS_PULL).given("assignees"),
    ]).says("Change an issue"),
];
