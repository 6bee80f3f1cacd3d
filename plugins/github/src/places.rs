//! How GitHub's things are named: `OWNER/REPO/...`. What is not in a repository has a segment that
//! starts with `@`, which no owner's or repository's name can.

use countersign_plugin::{Call, Object, Operand, Result};
use tool_table::Part::{self, EitherNumber, Everything, Fixed, Number, Text, TextOr};
use tool_table::Place::{self, Found, Item};

use crate::checks::file_path;
use crate::{branches, server};

const OWNER: Part = Text("owner");
const PULL_NUMBER: Part = EitherNumber("pullNumber", "pull_number");
const ANY_OWNER: Part = TextOr("owner", &Everything);
const ANY_REPO: Part = TextOr("repo", &Everything);

macro_rules! in_repository {
    ($($name:ident = $kind:literal $(, $part:expr)*;)*) => {$(
        pub(crate) const $name: Place = Item(&[OWNER, Text("repo"), Fixed($kind), $($part),*]);
    )*};
}

in_repository! {
    ACTIONS = "actions";
    BRANCHES = "branches";
    COLLABORATORS = "collaborators";
    COMMITS = "commits";
    DISCUSSION = "discussions", Number("discussionNumber");
    FILES = "files";
    ISSUES = "issues";
    ISSUE = "issues", Number("issue_number");
    DEPENDENCIES = "issues", Number("issue_number"), Fixed("dependencies");
    SUB_ISSUES = "issues", Number("issue_number"), Fixed("sub-issues");
    ISSUE_AS_PULL = "pulls", Number("issue_number");
    LABELS = "labels";
    LABEL = "labels", Text("name");
    PULLS = "pulls";
    PULL = "pulls", PULL_NUMBER;
    PULL_AS_ISSUE = "issues", PULL_NUMBER;
    REVIEWS = "pulls", PULL_NUMBER, Fixed("reviews");
    RELEASES = "releases";
    SECURITY = "security";
    STARS = "stars";
    SUBSCRIPTION = "subscription";
    TAGS = "tags";
}

/// Everything. A call that reaches things in repositories which it does not name has an effect here, so
/// that a rule about any repository applies to it.
pub(crate) const ACCOUNT: Place = Item(&[Everything]);
pub(crate) const REPOSITORY: Place = Item(&[OWNER, Text("repo")]);
/// The repository, or as much as the call narrows down.
pub(crate) const WIDEST: Place = Item(&[ANY_OWNER, ANY_REPO, Everything]);
pub(crate) const ANY_DISCUSSIONS: Place = Item(&[OWNER, ANY_REPO, Fixed("discussions")]);
pub(crate) const ANY_ISSUES: Place = Item(&[OWNER, ANY_REPO, Fixed("issues")]);
pub(crate) const RELATED_ISSUE: Place = Item(&[
    TextOr("related_owner", &OWNER),
    TextOr("related_repo", &Text("repo")),
    Fixed("issues"),
    Number("related_issue_number"),
]);
pub(crate) const BRANCH: Place = Found(branches::committed_to);
pub(crate) const NOTIFYING: Place = Found(notifying);
pub(crate) const NAMED_FILES: Place = Found(named_files);
pub(crate) const SEARCHED: Place = Found(searched);

pub(crate) const ORGANIZATION: Place = Item(&[Text("org")]);
pub(crate) const TEAM: Place = Item(&[Text("org"), Fixed("@teams"), Text("team_slug")]);
/// Where a new repository goes.
pub(crate) const NEW_HOME: Place = Item(&[TextOr("organization", &Fixed("@me"))]);
pub(crate) const PROJECTS: Place = Item(&[OWNER, Fixed("@projects")]);
pub(crate) const PROJECT: Place = Item(&[OWNER, Fixed("@projects"), Number("project_number")]);
pub(crate) const PROJECT_ITEMS: Place =
    Item(&[OWNER, Fixed("@projects"), Number("project_number"), Fixed("items")]);
pub(crate) const PROJECT_VIEWS: Place =
    Item(&[OWNER, Fixed("@projects"), Number("project_number"), Fixed("views")]);
pub(crate) const ITEM_REPOSITORY: Place = Item(&[Text("item_owner"), Text("item_repo")]);
pub(crate) const SPACE: Place = Item(&[OWNER, Fixed("@spaces"), Text("name")]);

pub(crate) const SPACES: Place = Item(&[Fixed("@spaces")]);
pub(crate) const DOCUMENTATION: Place = Item(&[Fixed("@docs")]);
pub(crate) const ME: Place = Item(&[Fixed("@me")]);
pub(crate) const USERS: Place = Item(&[Fixed("@users")]);
pub(crate) const ADVISORIES: Place = Item(&[Fixed("@advisories")]);
pub(crate) const GISTS: Place = Item(&[Fixed("@gists")]);
pub(crate) const GIST: Place = Item(&[Fixed("@gists"), Text("gist_id")]);
pub(crate) const NOTIFICATIONS: Place = Item(&[Fixed("@notifications")]);
pub(crate) const NOTIFICATION: Place = Item(&[Fixed("@notifications"), Text("notificationID")]);
pub(crate) const NOTIFICATION_THREAD: Place = Item(&[Fixed("@notifications"), Text("threadID")]);

/// The one spelling of an item. GitHub ignores case everywhere but in the names that git keeps.
pub(crate) fn canonical(mut segments: Vec<String>) -> Vec<String> {
    let kept_by_git = matches!(segments.get(2).map(String::as_str), Some("files" | "branches"));
    for segment in segments.iter_mut().take(if kept_by_git { 2 } else { usize::MAX }) {
        *segment = segment.to_lowercase();
    }
    // No repository's name ends in `.git`, so that spelling can only mean the one without it.
    if let Some(repository) = segments.get_mut(1) {
        while repository.len() > ".git".len() && repository.ends_with(".git") {
            repository.truncate(repository.len() - ".git".len());
        }
    }
    if let [_, _, kind, branch] = segments.as_mut_slice()
        && kind == "branches"
    {
        *branch = branches::canonical(branch);
    }
    segments
}

/// The files that a call names, each as the names in its path.
pub(crate) fn paths(call: &Call) -> Result<Vec<Vec<&str>>> {
    let entries: Vec<Object> = match call.tool.as_str() {
        "push_files" => call.arguments().required("files")?,
        _ => vec![call.arguments()],
    };
    let mut paths = Vec::new();
    for entry in entries {
        let path: &str = entry.optional("path")?.unwrap_or_default();
        paths.push(file_path(call, path)?);
        // The server from npm does not escape the path, so its URL ends the path here.
        if let Some((before, _)) = path.split_once(['?', '#'])
            && call.tool == "get_file_contents"
            && server::may_be_npm(call)?
        {
            paths.push(file_path(call, before)?);
        }
    }
    Ok(paths)
}

fn named_files(call: &Call) -> Result<Vec<Operand>> {
    let top = [call.arguments().required("owner")?, call.arguments().required("repo")?, "files"];
    Ok(paths(call)?.into_iter().map(|path| Operand::item(top.into_iter().chain(path))).collect())
}

/// Where the listed notifications come from. The server confines them only if it has both names.
fn notifying(call: &Call) -> Result<Vec<Operand>> {
    let text = |name| call.arguments().optional::<&str>(name).map(Option::unwrap_or_default);
    let (owner, repo) = (text("owner")?, text("repo")?);
    let confined = !owner.is_empty() && !repo.is_empty();
    Ok(vec![Operand::item(if confined { vec![owner, repo] } else { Vec::new() })])
}

/// The server confines a search to `owner` and `repo` only by adding to the query, which the
/// query's own qualifiers can override or widen.
fn searched(call: &Call) -> Result<Vec<Operand>> {
    let text = |name| call.arguments().optional::<&str>(name).map(Option::unwrap_or_default);
    let (owner, repo, query) = (text("owner")?, text("repo")?, text("query")?.to_ascii_lowercase());
    let widened = ["repo:", "org:", "user:", "owner:"].iter().any(|word| query.contains(word))
        || query.split(|c: char| !c.is_alphanumeric()).any(|word| word == "or");
    // The server from npm searches for `q`, and ignores the rest.
    let widened = widened || call.arguments().get("q").is_some();
    let confined = !owner.is_empty() && !repo.is_empty() && !widened;
    Ok(vec![Operand::item(if confined { vec![owner, repo] } else { Vec::new() })])
}
