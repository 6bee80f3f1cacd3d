//! Guards PyPI's `mcp-server-git`.

mod filter;
mod repository;

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{
    Branches, Category, Git, Narrower, Narrowing, Outline, Resolver, Resource, Result, export,
};
use countersign_plugin::{Call, Categorizer, Effect, Failure, KnownTool, Object, Operand};
use path_effects::relative_to;
use repository::{locate, repository, typed_repository};
use tool_table::{Place, Table, Tool, create, read, tool, update};

const REPOSITORY: Place = Place::Found(|call| Ok(vec![Operand::path(typed_repository(call)?)]));
const ADDED_FILES: Place = Place::Found(|call| Ok(added(call)?.into_iter().flatten().collect()));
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
        update(REPOSITORY),
        read(ADDED_FILES),
        read(REPOSITORY).subtree().when(|call| Ok(added(call)?.contains(&None))),
    ]).says("Stage files"),
    tool("git_reset", "repo_path", &[update(REPOSITORY)])
        .says("Unstage everything, leaving the files as they are"),
    tool("git_commit", "repo_path message", &[update(REPOSITORY)])
        .says("Commit what is staged, running the repository's hooks"),
    tool("git_create_branch", "repo_path branch_name base_branch", &[
        read(REPOSITORY), create(NEW_BRANCH),
    ]).says("Create a branch"),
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

struct GitServer;
export!(GitServer: Categorizer, Resolver, Narrower);

impl Categorizer for GitServer {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let declare = |tool: KnownTool| match tool.name.as_str() {
            "git_commit" | "git_create_branch" => tool.fact("branch"),
            _ => tool,
        };
        Ok(TABLE.known().into_iter().map(declare).collect())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        if TABLE.find(call).is_none() {
            return TABLE.effects(call);
        }
        let folder = repository(call)?;
        let working_tree = Operand::path(typed_repository(call)?);
        if passes_an_option(call) {
            return Ok(vec![Effect::unknown(working_tree).subtree().argument("/repo_path")]);
        }
        let describe = |effect: Effect| {
            Ok(if effect.operand == working_tree {
                let operation = operation(call, &effect)?;
                let effect = effect.argument("/repo_path").git(operation);
                match call.tool.as_str() {
                    "git_commit" => effect.branches(&folder, &[], Branches::Current),
                    _ => effect,
                }
            } else if effect.category == Category::Create {
                effect.git(Git::Store).fact("branch", call.arguments().required("branch_name")?)
            } else {
                effect
            })
        };
        TABLE.effects(call)?.into_iter().map(describe).collect()
    }
}

/// What git does for this effect on the working tree.
fn operation<'a>(call: &'a Call, effect: &Effect) -> Result<Git<'a>> {
    let arguments = call.arguments();
    Ok(match call.tool.as_str() {
        "git_status" => Git::Status,
        "git_diff_unstaged" => Git::Unstaged,
        "git_diff_staged" => Git::Staged,
        "git_diff" => Git::Diff(arguments.required("target")?),
        "git_show" => Git::Show(arguments.required("revision")?),
        "git_checkout" => Git::Checkout(arguments.required("branch_name")?),
        "git_add" if effect.category == Category::Read => Git::Add(arguments.required("files")?),
        _ => Git::Store,
    })
}

impl Narrower for GitServer {
    fn narrow(call: &Call, restricted: &[String]) -> Result<Narrowing> {
        Ok(match call.tool.as_str() {
            "git_status" | "git_diff" | "git_diff_staged" | "git_diff_unstaged" => {
                Narrowing::Filter
            }
            "git_add" => {
                let given: Vec<&str> = call.arguments().required("files")?;
                let excluded = in_repository(call, restricted)?.into_iter();
                let excluded = excluded.map(|file| format!(":(exclude,literal){file}"));
                let files: Vec<_> = given.into_iter().map(str::to_owned).chain(excluded).collect();
                Narrowing::with_argument(call, "files", files)
            }
            "git_show" => {
                let advice = "Show one of the other files instead, as `REVISION:PATH`";
                Narrowing::Impossible(Some(advice.into()))
            }
            _ => Narrowing::Impossible(None),
        })
    }

    fn filter(call: &Call, restricted: &[String], text: &str) -> Result<String> {
        let restricted = in_repository(call, restricted)?;
        let filtered = match call.tool.as_str() {
            "git_status" => filter::status(text, &restricted),
            _ => filter::diff(text, &restricted),
        };
        filtered
            .ok_or_else(|| Failure::failed("git's output is not in a form that can be filtered, as when `color.ui` is `always`"))
    }
}

/// Each path from the top of the working tree.
fn in_repository<'a>(call: &Call, real_paths: &'a [String]) -> Result<Vec<&'a str>> {
    let top = repository(call)?;
    let relative: Option<_> = real_paths.iter().map(|real| relative_to(&top, real)).collect();
    relative.ok_or_else(|| Failure::failed("a restricted file is outside the repository"))
}

impl Resolver for GitServer {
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

/// For each of `git_add`'s pathspecs, the one file that it names, or none if it may match several.
fn added(call: &Call) -> Result<Vec<Option<Operand>>> {
    let repository = repository(call)?;
    let pathspecs: Vec<&str> = call.arguments().required("files")?;
    let single_file = |pathspec: &str| {
        let file = path::join(&repository, pathspec);
        (!is_pattern(pathspec) && path::kind(&file) == Some(Kind::File))
            .then_some(Operand::Path(file))
    };
    Ok(pathspecs.into_iter().map(single_file).collect())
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
