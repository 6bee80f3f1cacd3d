//! The tools that write. Posting something new or calling on someone is a `share`. Editing what is
//! already there, and committing, are updates.

use countersign_plugin::{Call, Result};
use tool_table::Place::Nowhere;
use tool_table::{Rule, Tool, create, delete, is_given, read, share, tool, update};

use crate::branches::resembles_default;
use crate::facts::{BASE, BRANCH_OF_PULL, NAMED_BRANCH, REVIEW};
use crate::places::*;
use crate::server::may_be_npm;

const RUNS_WORKFLOW: &str = "a workflow runs with the repository's secrets, and may deploy";
const MAY_BE_DEFAULT: &str = "this may commit to a default branch";
const FOR_GOOD: &str = "GitHub cannot restore it";

// A commit updates its branch once, and these differ only in why that is signed each time.
const COMMIT: Rule = update(BRANCH)
    .with(NAMED_BRANCH)
    .when(|call| Ok(!changes_a_workflow(call)?))
    .each_time_if(resembles_default, MAY_BE_DEFAULT);
const COMMIT_WORKFLOW: Rule =
    update(BRANCH).with(NAMED_BRANCH).when(changes_a_workflow).each_time(RUNS_WORKFLOW);

/// GitHub's API for issues also changes the pull request that has the number.
const EDIT_ISSUE: &[Rule] = &[update(ISSUE), update(ISSUE_AS_PULL)];

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    // Repositories and code.
    tool("create_repository", "autoInit description name organization private", &[
        create(NEW_HOME), share(NEW_HOME).when(is_public_repository),
        // The server from npm ignores the organization.
        create(ME).given("organization").when(may_be_npm),
        share(ME).given("organization").when(|call| Ok(may_be_npm(call)? && is_public_repository(call)?)),
    ]).says("Create a repository"),
    tool("fork_repository", "owner repo organization", &[
        read(REPOSITORY).subtree(),
        create(NEW_HOME),
        share(NEW_HOME).given("organization"),
    ]).says("Fork a repository"),
    tool("delete_repository", "owner repo", &[
        delete(REPOSITORY).subtree().each_time("this takes its code, issues and history with it"),
    ]).says("Delete a repository"),
    tool("create_branch", "owner repo branch from_branch", &[create(BRANCHES).with(NAMED_BRANCH)])
        .says("Create a branch"),
    tool("create_or_update_file",
        "owner repo allow_symlink_write branch content message path sha", &[
        COMMIT, COMMIT_WORKFLOW, update(NAMED_FILES).with(NAMED_BRANCH),
    ]).says("Commit one file"),
    tool("push_files", "owner repo branch files message", &[
        COMMIT, COMMIT_WORKFLOW, update(NAMED_FILES).with(NAMED_BRANCH),
    ]).says("Commit files"),
    tool("delete_file", "owner repo branch message path", &[
        COMMIT, COMMIT_WORKFLOW, delete(NAMED_FILES).subtree().with(NAMED_BRANCH),
    ]).says("Commit the deletion of a file"),
    tool("star_repository", "owner repo", &[create(STARS)]).says("Star a repository"),
    tool("unstar_repository", "owner repo", &[delete(STARS)]).says("Remove a star"),

    // Issues.
    tool("create_issue", "owner repo assignees body labels milestone title", &[
        create(ISSUES), share(ISSUES),
    ]).says("Open an issue"),
    tool("issue_write",
        "method owner repo assignees body duplicate_of issue_fields issue_number labels \
         milestone state state_reason title type", &[
        create(ISSUES).on("create"),
        share(ISSUES).on("create"),
        update(ISSUE).on("update"),
        update(ISSUE_AS_PULL).on("update"),
        share(ISSUE).on("update").given("assignees"),
        share(ISSUE_AS_PULL).on("update").given("assignees"),
    ]).says("Open or change an issue"),
    tool("update_issue_assignees", "owner repo assignees issue_number", &[
        update(ISSUE), share(ISSUE).given("assignees"),
        update(ISSUE_AS_PULL), share(ISSUE_AS_PULL).given("assignees"),
    ]).says("Change who is assigned"),
    tool("set_issue_fields", "owner repo fields issue_number", &[update(ISSUE)])
        .says("Change an issue"),
    tool("update_issue_body", "owner repo body issue_number", EDIT_ISSUE)
        .says("Change an issue"),
    tool("update_issue_labels", "owner repo issue_number labels", EDIT_ISSUE)
        .says("Change an issue"),
    tool("update_issue_milestone", "owner repo issue_number milestone", EDIT_ISSUE)
        .says("Change an issue"),
    tool("update_issue_state",
        "owner repo confidence duplicate_of is_suggestion issue_number rationale state \
         state_reason", EDIT_ISSUE).says("Change an issue"),
    tool("update_issue_title", "owner repo issue_number title", EDIT_ISSUE)
        .says("Change an issue"),
    tool("update_issue_type",
        "owner repo confidence is_suggestion issue_number issue_type rationale", &[update(ISSUE)])
        .says("Change an issue"),
    tool("add_issue_comment", "owner repo body comment_id issue_number reaction", &[
        share(ISSUE), share(ISSUE_AS_PULL),
    ]).says("Post a comment or reaction"),
    tool("add_issue_reaction", "owner repo content issue_number", &[
        share(ISSUE), share(ISSUE_AS_PULL),
    ]).says("Post a reaction"),
    tool("add_issue_comment_reaction", "owner repo comment_id content", &[
        share(ISSUES).subtree(), share(PULLS).subtree(),
    ]).says("Post a reaction"),
    tool("assign_copilot_to_issue", "owner repo base_ref custom_instructions issue_number", &[
        update(ISSUE), share(ISSUE),
    ]).says("Hand an issue to Copilot, which opens a pull request"),
    tool("assign_copilot_to_issue_with_intent",
        "owner repo base_ref confidence custom_instructions is_suggestion issue_number \
         rationale", &[update(ISSUE), share(ISSUE)])
        .says("Hand an issue to Copilot, which opens a pull request"),
    tool("issue_dependency_write",
        "method owner repo issue_number related_issue_number related_owner related_repo type", &[
        create(DEPENDENCIES).on("add"),
        delete(DEPENDENCIES).on("remove"),
        update(RELATED_ISSUE),
    ]).says("Change which issue blocks which"),
    // The parent that a sub-issue is taken from is not named, and can be in any repository.
    tool("sub_issue_write",
        "method owner repo after_id before_id issue_number replace_parent sub_issue_id", &[
        create(SUB_ISSUES).on("add"),
        delete(Nowhere).on("add").when(replaces_parent),
        update(ACCOUNT).on("add").when(replaces_parent),
        delete(SUB_ISSUES).on("remove"),
        update(SUB_ISSUES).on("reprioritize"),
    ]).says("Change an issue's sub-issues"),
    tool("add_sub_issue", "owner repo issue_number replace_parent sub_issue_id", &[
        create(SUB_ISSUES),
        delete(Nowhere).when(replaces_parent),
        update(ACCOUNT).when(replaces_parent),
    ]).says("Add a sub-issue"),
    tool("remove_sub_issue", "owner repo issue_number sub_issue_id", &[delete(SUB_ISSUES)])
        .says("Detach a sub-issue"),
    tool("reprioritize_sub_issue", "owner repo after_id before_id issue_number sub_issue_id", &[
        update(SUB_ISSUES),
    ]).says("Reorder sub-issues"),
    tool("label_write", "method owner repo color description name new_name", &[
        create(LABELS).on("create"),
        update(LABEL).on("update"),
        delete(LABEL).on("delete").each_time(FOR_GOOD),
    ]).says("Create, change or delete a label"),

    // Pull requests.
    tool("create_pull_request",
        "owner repo base body draft head maintainer_can_modify reviewers title", &[
        create(PULLS).with(BASE), share(PULLS).with(BASE),
    ]).says("Open a pull request"),
    tool("update_pull_request",
        "owner repo base body draft maintainer_can_modify pullNumber reviewers state title", &[
        update(PULL).with(BASE), share(PULL).when(invites_others),
    ]).says("Change a pull request"),
    tool("update_pull_request_draft_state", "owner repo draft pullNumber", &[
        update(PULL), share(PULL).when(invites_others),
    ]).says("Mark a pull request as a draft, or as ready for review"),
    tool("update_pull_request_body", "owner repo body pullNumber", &[update(PULL)])
        .says("Change a pull request"),
    tool("update_pull_request_state", "owner repo pullNumber state", &[update(PULL)])
        .says("Change a pull request"),
    tool("update_pull_request_title", "owner repo pullNumber title", &[update(PULL)])
        .says("Change a pull request"),
    // These commit to a branch that the call does not name.
    tool("update_pull_request_branch",
        "owner repo expectedHeadSha expected_head_sha pullNumber pull_number", &[
        update(PULL), update(BRANCHES).subtree().with(BRANCH_OF_PULL).each_time(MAY_BE_DEFAULT),
    ]).says("Merge the base branch into a pull request"),
    tool("merge_pull_request",
        "owner repo commit_message commit_title merge_method pullNumber pull_number", &[
        update(PULL).each_time("a merge cannot be undone"),
        update(BRANCHES).subtree().with(BRANCH_OF_PULL),
    ]).says("Merge a pull request"),
    tool("request_copilot_review", "owner repo pullNumber", &[share(PULL)])
        .says("Ask for a review"),
    tool("request_pull_request_reviewers", "owner repo pullNumber reviewers", &[share(PULL)])
        .says("Ask for a review"),

    // Reviews. A thread's node id decides what is changed, whatever repository the call names.
    tool("pull_request_review_write",
        "method owner repo body commitID event pullNumber threadId", &[
        create(REVIEWS).on("create"),
        share(REVIEWS).on("create").given("event").with(REVIEW),
        share(REVIEWS).on("submit_pending").with(REVIEW),
        delete(REVIEWS).on("delete_pending").each_time(FOR_GOOD),
        update(ACCOUNT).on("resolve_thread unresolve_thread"),
    ]).says("Start, submit or discard a review, or resolve a thread"),
    tool("create_pull_request_review",
        "owner repo body comments commitID commit_id event pullNumber pull_number", &[
        create(REVIEWS), share(REVIEWS).given("event").with(REVIEW),
    ]).says("Start a review, or submit one"),
    tool("add_comment_to_pending_review",
        "owner repo body line path pullNumber side startLine startSide subjectType", &[
        create(REVIEWS),
    ]).says("Add a comment to an unsubmitted review"),
    tool("add_pull_request_review_comment",
        "owner repo body line path pullNumber side startLine startSide subjectType", &[
        create(REVIEWS),
    ]).says("Add a comment to an unsubmitted review"),
    tool("submit_pending_pull_request_review", "owner repo body event pullNumber", &[
        share(REVIEWS).with(REVIEW),
    ]).says("Submit a review"),
    tool("delete_pending_pull_request_review", "owner repo pullNumber", &[
        delete(REVIEWS).each_time(FOR_GOOD),
    ]).says("Discard an unsubmitted review"),
    tool("add_reply_to_pull_request_comment", "owner repo body commentId pullNumber reaction", &[
        share(PULLS).subtree(),
    ]).says("Post a reply or reaction"),
    tool("add_pull_request_review_comment_reaction", "owner repo comment_id content", &[
        share(PULLS).subtree(),
    ]).says("Post a reaction"),
    tool("resolve_review_thread", "threadID", &[update(ACCOUNT)]).says("Resolve a review thread"),
    tool("unresolve_review_thread", "threadID", &[update(ACCOUNT)]).says("Reopen a review thread"),

    // Discussions. A comment's node id also decides what is changed, in any repository.
    tool("discussion_comment_write", "method owner repo body commentNodeID discussionNumber", &[
        share(DISCUSSION).on("add reply"),
        update(ACCOUNT).on("update mark_answer unmark_answer"),
        delete(ACCOUNT).on("delete").each_time(FOR_GOOD),
    ]).says("Post, change or delete a discussion comment"),

    // Actions.
    tool("actions_run_trigger", "method owner repo inputs ref run_id workflow_id", &[
        create(ACTIONS).on("run_workflow rerun_workflow_run rerun_failed_jobs")
            .each_time(RUNS_WORKFLOW),
        update(ACTIONS).on("cancel_workflow_run"),
        delete(ACTIONS).on("delete_workflow_run_logs").each_time("logs cannot be restored"),
    ]).says("Run or cancel a workflow, or delete its logs"),

    // Projects.
    tool("projects_write",
        "method owner body field_name filter issue_number item_id item_owner item_repo \
         item_type items iteration_duration iterations layout name owner_type project_number \
         pull_request_number start_date status target_date title updated_field view_id \
         visible_field_names visible_fields", &[
        create(PROJECTS).on("create_project"),
        create(PROJECT).on("create_iteration_field create_project_status_update"),
        share(PROJECT).on("create_project_status_update"),
        create(PROJECT_ITEMS).on("add_project_item"),
        read(ITEM_REPOSITORY).on("add_project_item"),
        update(PROJECT_ITEMS).on("update_project_item update_project_items"),
        delete(PROJECT_ITEMS).on("delete_project_item").each_time(FOR_GOOD),
        create(PROJECT_VIEWS).on("create_project_view"),
        update(PROJECT_VIEWS).on("update_project_view"),
        delete(PROJECT_VIEWS).on("delete_project_view").each_time(FOR_GOOD),
    ]).says("Create or change a project"),

    // Gists and notifications.
    tool("create_gist", "content description filename public", &[
        create(GISTS), share(GISTS).when(is_public_gist),
    ]).says("Create a gist"),
    tool("update_gist", "content description filename gist_id", &[update(GIST)])
        .says("Change a gist, which may be public"),
    tool("dismiss_notification", "state threadID", &[update(NOTIFICATION_THREAD)])
        .says("Dismiss a notification"),
    tool("mark_all_notifications_read", "owner repo lastReadAt", &[update(NOTIFICATIONS).subtree()])
        .says("Mark notifications as read"),
    tool("manage_notification_subscription", "action notificationID", &[
        update(NOTIFICATION).on("ignore watch"), delete(NOTIFICATION).on("delete"),
    ]).says("Change a subscription to a thread"),
    tool("manage_repository_notification_subscription", "action owner repo", &[
        update(SUBSCRIPTION).on("ignore watch"), delete(SUBSCRIPTION).on("delete"),
    ]).says("Change a subscription to a repository"),
];

/// Unless it is told, GitHub's own server makes a private repository, and the one from npm a public one.
fn is_public_repository(call: &Call) -> Result<bool> {
    let private: Option<bool> = call.arguments().optional("private")?;
    private.map_or_else(|| may_be_npm(call), |private| Ok(!private))
}

fn is_public_gist(call: &Call) -> Result<bool> {
    Ok(call.arguments().optional("public")? == Some(true))
}

fn replaces_parent(call: &Call) -> Result<bool> {
    Ok(call.arguments().optional("replace_parent")? == Some(true))
}

/// Leaving draft asks the code owners for a review, and `maintainer_can_modify` lets others push.
fn invites_others(call: &Call) -> Result<bool> {
    let arguments = call.arguments();
    Ok(is_given(arguments, "reviewers")
        || arguments.optional("draft")? == Some(false)
        || arguments.optional("maintainer_can_modify")? == Some(true))
}

fn changes_a_workflow(call: &Call) -> Result<bool> {
    let is_workflow = |path: &Vec<&str>| {
        matches!(path.as_slice(), [".github"] | [".github", "workflows" | "actions", ..])
    };
    Ok(paths(call)?.iter().any(is_workflow))
}
