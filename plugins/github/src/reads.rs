//! The tools that only read.

use countersign_plugin::{Call, Result};
use tool_table::{Tool, read, tool};

use crate::places::*;
use crate::server::may_be_npm;

const SHOWS_SECRETS: &str = "these alerts quote the secrets that were found";

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    // Code. A commit's diff can show any file.
    tool("get_file_contents", "owner repo branch fields path ref sha", &[read(NAMED_FILES)]),
    tool("get_file_blame", "owner repo after end_line path perPage ref start_line", &[read(NAMED_FILES)]),
    tool("get_repository_tree", "owner repo path_filter recursive tree_sha", &[
        read(FILES).subtree(),
    ]),
    tool("get_commit", "owner repo detail page perPage sha", &[
        read(COMMITS), read(FILES).subtree().shows_files_if(shows_patch),
    ]),
    tool("list_commits", "owner repo author fields page path perPage sha since until", &[
        read(COMMITS),
    ]),
    tool("list_branches", "owner repo page perPage", &[read(BRANCHES)]),
    tool("get_tag", "owner repo tag", &[read(TAGS)]),
    tool("list_tags", "owner repo page perPage", &[read(TAGS)]),
    tool("get_latest_release", "owner repo", &[read(RELEASES)]),
    tool("get_release_by_tag", "owner repo tag", &[read(RELEASES)]),
    tool("list_releases", "owner repo fields page perPage", &[read(RELEASES)]),
    tool("list_repository_collaborators", "owner repo affiliation page perPage", &[
        read(COLLABORATORS),
    ]),

    // Issues, pull requests and discussions. Their listings include each one's text. Issues and pull
    // requests share their numbers, and related issues can be in any repository.
    tool("issue_read", "method owner repo issue_number page perPage", &[
        read(ISSUE).on("get get_comments get_sub_issues get_parent get_labels"),
        read(ISSUE_AS_PULL).on("get get_comments"),
        read(ACCOUNT).on("get_sub_issues get_parent"),
    ]),
    tool("issue_dependency_read", "method owner repo issue_number page perPage", &[
        read(ISSUE).on("get_blocked_by get_blocking"), read(ACCOUNT),
    ]),
    tool("find_duplicate", "owner repo confidence_threshold issue_number page perPage", &[
        read(ISSUES).subtree(),
    ]),
    tool("list_issues",
        "owner repo after direction field_filters fields labels orderBy page perPage per_page \
         since sort state", &[
        read(ISSUES).subtree(), read(PULLS).subtree().when(may_be_npm),
    ]),
    tool("list_issue_fields", "owner repo", &[read(ANY_ISSUES)]),
    tool("list_issue_types", "owner repo", &[read(ANY_ISSUES)]),
    tool("get_label", "owner repo name", &[read(LABEL)]),
    tool("list_label", "owner repo", &[read(LABELS)]),
    tool("pull_request_read", "method owner repo after page perPage pullNumber", &[
        read(PULL).on("get get_diff get_files get_status get_commits get_check_runs"),
        read(PULL).on("get_comments get_reviews get_review_comments"),
        read(PULL_AS_ISSUE).on("get_comments"),
        read(FILES).subtree().shows_files().on("get_diff get_files"),
    ]),
    tool("list_pull_requests",
        "owner repo base direction fields head page perPage per_page sort state", &[
        read(PULLS).subtree(),
    ]),
    tool("get_discussion", "owner repo discussionNumber", &[read(DISCUSSION)]),
    tool("get_discussion_comments", "owner repo after discussionNumber includeReplies perPage", &[
        read(DISCUSSION),
    ]),
    tool("list_discussion_categories", "owner repo", &[read(ANY_DISCUSSIONS)]),
    tool("list_discussions", "owner repo after category direction orderBy perPage", &[
        read(ANY_DISCUSSIONS).subtree(),
    ]),
    tool("ui_get", "method owner repo", &[
        read(WIDEST).on("labels assignees milestones issue_types issue_fields branches reviewers"),
    ]),

    // Actions and security.
    tool("actions_get", "method owner repo resource_id", &[
        read(ACTIONS).on("get_workflow get_workflow_run get_workflow_job get_workflow_run_usage"),
        read(ACTIONS).on("get_workflow_run_logs_url download_workflow_run_artifact"),
    ]),
    tool("actions_list",
        "method owner repo page per_page resource_id workflow_jobs_filter \
         workflow_runs_filter", &[
        read(ACTIONS).on("list_workflows list_workflow_runs list_workflow_jobs"),
        read(ACTIONS).on("list_workflow_run_artifacts"),
    ]),
    tool("get_job_logs", "owner repo failed_only job_id return_content run_id tail_lines", &[
        read(ACTIONS),
    ]),
    tool("get_code_quality_finding", "owner repo findingNumber", &[read(SECURITY)]),
    tool("get_code_scanning_alert", "owner repo alertNumber", &[read(SECURITY)]),
    tool("get_dependabot_alert", "owner repo alertNumber", &[read(SECURITY)]),
    tool("list_code_scanning_alerts", "owner repo page perPage ref severity state tool_name", &[
        read(SECURITY),
    ]),
    tool("list_dependabot_alerts", "owner repo after perPage severity state", &[read(SECURITY)]),
    tool("list_repository_security_advisories", "owner repo direction sort state", &[
        read(SECURITY),
    ]),
    tool("get_secret_scanning_alert", "owner repo alertNumber", &[
        read(SECURITY).each_time(SHOWS_SECRETS),
    ]),
    tool("list_secret_scanning_alerts", "owner repo page perPage resolution secret_type state", &[
        read(SECURITY).each_time(SHOWS_SECRETS),
    ]),
    tool("list_org_repository_security_advisories", "direction org sort state", &[
        read(ORGANIZATION).subtree(),
    ]),
    tool("get_global_security_advisory", "ghsaId", &[read(ADVISORIES)]),
    tool("list_global_security_advisories",
        "affects cveId cwes ecosystem ghsaId isWithdrawn modified published severity type \
         updated", &[read(ADVISORIES)]),

    // Projects. A node id can name something of any owner, and an item can be any repository's issue.
    tool("projects_get",
        "method owner field_id field_names fields item_id owner_type project_number \
         status_update_id view_id", &[
        read(PROJECT).on("get_project get_project_field"),
        read(PROJECT_ITEMS).on("get_project_item"),
        read(ACCOUNT).on("get_project_item get_project_status_update get_project_view"),
    ]),
    tool("projects_list",
        "method owner after before field_names fields owner_type per_page project_number \
         query", &[
        read(PROJECTS).on("list_projects"),
        read(PROJECT).on("list_project_fields list_project_status_updates"),
        read(PROJECT_ITEMS).on("list_project_items"),
        read(ACCOUNT).on("list_project_items"),
        read(PROJECT_VIEWS).on("list_project_views"),
    ]),

    // People, gists and notifications.
    tool("get_me", "", &[read(ME)]),
    tool("get_teams", "user", &[read(USERS)]),
    tool("list_starred_repositories", "direction page perPage sort username", &[read(USERS)]),
    tool("search_orgs", "order page perPage query sort", &[read(USERS)]),
    tool("search_users", "order page perPage per_page q query sort", &[read(USERS)]),
    tool("get_team_members", "org team_slug", &[read(TEAM)]),
    tool("get_gist", "gist_id", &[read(GIST)]),
    tool("list_gists", "page perPage since username", &[read(GISTS)]),
    tool("get_notification_details", "notificationID", &[read(NOTIFICATION), read(ACCOUNT)]),
    tool("list_notifications", "owner repo before filter page perPage since", &[
        read(NOTIFICATIONS).subtree(), read(NOTIFYING).subtree(),
    ]),

    // Searches.
    tool("search_code", "fields order page perPage per_page q query sort", &[
        read(ACCOUNT).shows_files(),
    ]),
    tool("search_commits", "order page perPage query sort", &[read(ACCOUNT)]),
    tool("search_repositories", "minimal_output order page perPage query sort", &[read(ACCOUNT)]),
    tool("search_issues", "owner repo fields order page perPage per_page q query sort", &[
        read(SEARCHED).subtree(),
    ]),
    tool("search_pull_requests", "owner repo fields order page perPage query sort", &[
        read(SEARCHED).subtree(),
    ]),
];

/// Unless it is asked for patches, the server gives only the names of a commit's files.
fn shows_patch(call: &Call) -> Result<bool> {
    Ok(!matches!(call.arguments().optional("detail")?, None | Some("" | "none" | "stats")))
}
