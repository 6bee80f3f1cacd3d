//! Guards PyPI's `mcp-server-git`.

mod repository;

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Call, Categorizer, Effect, Failure, KnownTool, Object, Operand};
use countersign_plugin::{Outline, Resolver, Resource, Result, export};
use repository::{locate, repository, typed_repository};
use tool_table::{Place, Table, Tool, create, read, tool, update};

const REPOSITORY: Place = Place::Found(|call| Ok(vec![Operand::path(typed_repository(call)?)]));
const ADDED_FILES: Place = Place::Found(|call| added(call, true));
const ADDED_FOLDERS: Place = Place::Found(|call| added(call, false));
const NEW_BRANCH: Place = Place::Found(new_branch);

/// A diff shows the content of any file, so it reads the subtree.
#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool("git_status", "repo_path", &[read(REPOSITORY)]).says("Show which files have changed"),
    tool("git_log", "repo_path max_count start_timestamp end_timestamp", &[read(REPOSITORY)])
        .says("Show the commit log"),
    tool("git_branch", "repo_path branch_type contains not_contains", &[read(REPOSITORY)])
        .says("List branches"),
    tool("git_diff_unstaged", "repo_path context_lines", &[read(REPOSITORY).subtree()])
        .says("Show the unstaged changes"),
    tool("git_diff_staged", "repo_path context_lines", &[read(REPOSITORY).subtree()])
        .says("Show the staged changes"),
    tool("git_diff", "repo_path target context_lines", &[read(REPOSITORY).subtree()])
        .says("Compare the working tree with a revision"),
    tool("git_show", "repo_path revision", &[read(REPOSITORY).subtree()])
        .says("Show a commit, or a file as it was"),
    tool("git_add", "repo_path files", &[
        update(REPOSITORY), read(ADDED_FILES), read(ADDED_FOLDERS).subtree(),
    ]).says("Stage files"),
    tool("git_reset", "repo_path", &[update(REPOSITORY)])
        .says("Unstage everything, leaving the files as they are"),
    tool("git_commit", "repo_path message", &[update(REPOSITORY)])
        .says("Commit what is staged, running the repository's hooks"),
    tool("git_create_branch", "repo_path branch_name base_branch", &[create(NEW_BRANCH)])
        .says("Create a branch"),
    tool("git_checkout", "repo_path branch_name", &[
        update(REPOSITORY).subtree()
            .each_time_if(may_name_files, "this may name files, and discard their changes"),
    ]).says("Check out a branch or revision"),
];

const TABLE: Table = Table {
    tools: &[TOOLS],
    fallback: Place::Nowhere,
    fields: &[
        ("Branch", "branch_name"),
        ("From", "base_branch"),
        ("Revision", "revision"),
        ("Revision", "target"),
        ("Files", "files"),
        ("Message", "message"),
    ],
};

struct Git;

export!(Git: Categorizer, Resolver);

impl Categorizer for Git {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(TABLE.known())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        if TABLE.find(call).is_some() {
            repository(call)?;
            if passes_an_option(call) {
                return Ok(vec![Effect::unknown(Operand::path(typed_repository(call)?)).subtree()]);
            }
        }
        TABLE.effects(call)
    }
}

impl Resolver for Git {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        Resource::from_operand(operand, |typed| locate(call, typed))
    }

    fn preview(call: &Call) -> Result<Outline> {
        Ok(TABLE.outline(call))
    }
}

/// Whether a value that reaches git's command line could be read as an option, such as
/// `--output=FILE`. The server refuses these today; older ones ran them.
fn passes_an_option(call: &Call) -> bool {
    call.arguments().entries().any(|(name, value)| {
        !matches!(name, "repo_path" | "message")
            && value.as_str().is_some_and(|text| text.starts_with('-'))
    })
}

/// Whether git would match this pathspec as a pattern, not as one name.
fn is_pattern(pathspec: &str) -> bool {
    pathspec.starts_with(':') || pathspec.contains(['*', '?', '[', '\\'])
}

/// The paths that `git_add` reads: those known to be one file, or the rest.
fn added(call: &Call, single_files: bool) -> Result<Vec<Operand>> {
    let repository = repository(call)?;
    let pathspecs: Vec<&str> = call.arguments().required("files")?;
    let paths = pathspecs
        .into_iter()
        .map(|pathspec| path::join(&repository, if is_pattern(pathspec) { "." } else { pathspec }));
    let wanted = |path: &String| (path::kind(path) == Some(Kind::File)) == single_files;
    Ok(paths.filter(wanted).map(Operand::Path).collect())
}

/// A session grant for a create covers the folder above its path. Naming the repository here
/// would cover its neighbours, so the effect names the ref.
fn new_branch(call: &Call) -> Result<Vec<Operand>> {
    let name: &str = call.arguments().required("branch_name")?;
    if name.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        return Err(Failure::invalid(format!("`{name}` cannot be a branch's name")));
    }
    Ok(vec![Operand::Path(path::join(&repository(call)?, &format!(".git/refs/heads/{name}")))])
}

/// `git checkout NAME` restores the files that NAME matches, unless it is a revision. Only a name
/// that is known to match nothing is a plain switch.
fn may_name_files(call: &Call) -> Result<bool> {
    let name: &str = call.arguments().required("branch_name")?;
    let kind = path::kind(&path::join(&repository(call)?, name));
    Ok(is_pattern(name) || name.contains("..") || kind != Some(Kind::Missing))
}
