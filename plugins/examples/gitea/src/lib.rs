//! A provider for files and pull requests on Gitea. docs/write-a-provider.md walks through it.

use countersign_plugin::http::{Request, decode_base64, segments};
use countersign_plugin::serde_json::{Map, json};
use countersign_plugin::{
    Call, Categorizer, Category, Content, Declaration, Effect, Failure, KnownTool, Object, Operand,
    Outline, Preparation, Preparer, Provider, Reader, Resolver, Resource, Result, Route,
    SequencePlanner, SignIn, Source, Step, ToolResult, export,
};

struct Gitea;

export!(Gitea: Provider, Categorizer, Resolver, Reader, Preparer, SequencePlanner);

struct Tool {
    name: &'static str,
    description: &'static str,
    /// All are required strings. Every tool also takes an optional `account`.
    arguments: &'static [&'static str],
    categories: &'static [Category],
}

const TOOLS: [Tool; 4] = [
    Tool {
        name: "read_file",
        description: "Read a text file on a branch. `repo` is OWNER/NAME.",
        arguments: &["repo", "branch", "path"],
        categories: &[Category::Read],
    },
    Tool {
        name: "write_file",
        description: "Commit a new file, or new content for a file, to a branch.",
        arguments: &["repo", "branch", "path", "content", "message"],
        categories: &[Category::Read, Category::Create, Category::Update],
    },
    Tool {
        name: "delete_file",
        description: "Commit the removal of a file to a branch.",
        arguments: &["repo", "branch", "path", "message"],
        categories: &[Category::Read, Category::Delete],
    },
    Tool {
        name: "propose_change",
        description: "Start `branch` from `base`, commit a file to it, and open a pull request.",
        arguments: &["repo", "base", "branch", "path", "content", "message"],
        categories: &[Category::Read, Category::Create, Category::Update],
    },
];

const CREATE_BRANCH: &str = "create the branch";

impl Provider for Gitea {
    fn declare(settings: Object) -> Result<Declaration> {
        let tools = TOOLS.map(|Tool { name, description, arguments, .. }| {
            let string = |name: &&str| (name.to_string(), json!({"type": "string"}));
            let properties: Map<_, _> = arguments.iter().chain(&["account"]).map(string).collect();
            let schema = json!({"type": "object", "properties": properties, "required": arguments});
            json!({"name": name, "description": description, "inputSchema": schema})
        });
        let origin = origin(settings)?;
        let routes = vec![Route::new(origin, "/api/v1/repos"), Route::new(origin, "/api/v1/user")];
        Ok(Declaration { routes, sign_in: SignIn::bearer(), ..Declaration::new("1", &tools) })
    }
}

impl Categorizer for Gitea {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.map(|Tool { name, arguments, categories, .. }| {
            let arguments = arguments.iter().copied().chain(["account"]);
            KnownTool::new(name, arguments, categories.iter().copied()).fact("branch")
        });
        Ok(known.into())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let (file, branch) = (file_item(call)?, branch(call, "branch")?);
        // Nothing has been read yet, so a write may turn out to be either of these.
        let write = [Effect::create(file.clone()), Effect::update(file.clone())];
        let mut changes = match call.tool.as_str() {
            "read_file" => return Ok(vec![Effect::read(file)]),
            "write_file" => write.into(),
            "delete_file" => vec![Effect::delete(file.clone())],
            _ => {
                let containers = [item(call, ["branches"])?, item(call, ["pulls"])?];
                write.into_iter().chain(containers.map(Effect::create)).collect()
            }
        };
        // A grant goes by resources, so this keeps one for a file on this branch from covering `main`.
        changes.push(Effect::update(item(call, ["branches", branch])?));
        let changes = changes.into_iter().map(|effect| effect.fact("branch", branch));
        // A write has this effect too, which is what lets it be prepared.
        Ok([Effect::read(file)].into_iter().chain(changes).collect())
    }
}

impl Resolver for Gitea {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let resource = Resource::from_operand(operand, |path| Ok(path.into()))?;
        Ok(resource.in_account(call.arguments().optional("account")?))
    }

    fn preview(call: &Call) -> Result<Outline> {
        Ok(Outline::new(match call.tool.as_str() {
            "read_file" => "Read a file",
            "write_file" => "Commit a file",
            "delete_file" => "Commit the removal of a file",
            _ => "Open a pull request that changes one file",
        }))
    }
}

impl Reader for Gitea {
    fn observe(call: &Call) -> Result<Source> {
        let url = format!("{}/api/v1/user", origin(call.settings())?);
        let user = Request::get(url).fetch()?.json()?;
        let login = user["login"].as_str().ok_or(Failure::failed("the service names no user"))?;
        Ok(Source::new(login, "1"))
    }

    fn read(call: &Call) -> Result<ToolResult> {
        Ok(match fetch_file(call, branch(call, "branch")?)? {
            Some(file) => match String::from_utf8(file.content) {
                Ok(text) => ToolResult::text(&text),
                Err(_) => ToolResult::error("That file is not UTF-8 text."),
            },
            None => ToolResult::error("There is no such file on that branch."),
        })
    }
}

impl Preparer for Gitea {
    fn prepare(call: &Call) -> Result<Preparation> {
        // Until the new branch exists, the file that it will have is the one on its base.
        let has_branch = call.steps_done().iter().any(|name| name == CREATE_BRANCH);
        let source = if call.tool == "propose_change" && !has_branch { "base" } else { "branch" };
        let file = fetch_file(call, branch(call, source)?)?;

        let preparation = Preparation::new(&json!({"sha": file.as_ref().map(|file| &file.sha)}));
        let (target, before) = (file_item(call)?, file.map(|file| file.content));
        if call.tool == "delete_file" {
            let before = before.ok_or(Failure::invalid("there is no such file on that branch"))?;
            return Ok(preparation.delete(target, before));
        }
        Ok(preparation.write(target, before, Content::argument("/content")))
    }
}

impl SequencePlanner for Gitea {
    fn plan_sequence(call: &Call) -> Result<Vec<Step>> {
        let (head, message) = (branch(call, "branch")?, text(call, "message")?);
        let mut commit = json!({"branch": head, "message": message});
        let request = match call.prepared().and_then(|prepared| prepared["sha"].as_str()) {
            // With the sha, Gitea refuses the commit if the file has changed since it was read.
            Some(sha) => {
                commit["sha"] = sha.into();
                Request::put(file_url(call)?)
            }
            None => Request::post(file_url(call)?),
        };
        if call.tool == "delete_file" {
            let request = Request::delete(file_url(call)?);
            return Ok(vec![Step::new("delete the file", request).json(&commit)]);
        }

        let content = Content::argument("/content");
        let write =
            Step::new("commit the file", request).json_with_base64(&commit, "content", content);
        if call.tool == "write_file" {
            return Ok(vec![write]);
        }

        let base = branch(call, "base")?;
        Ok(vec![
            Step::new(CREATE_BRANCH, Request::post(url(call, "branches")?))
                .json(&json!({"new_branch_name": head, "old_branch_name": base})),
            write,
            Step::new("open the pull request", Request::post(url(call, "pulls")?))
                .json(&json!({"head": head, "base": base, "title": message})),
        ])
    }
}

struct File {
    sha: String,
    content: Vec<u8>,
}

/// The call's file as it is on this branch, if it is there.
fn fetch_file(call: &Call, branch: &str) -> Result<Option<File>> {
    let response = Request::get(file_url(call)?).query("ref", branch).fetch()?;
    if response.status == 404 {
        return Ok(None);
    }
    let file = response.json()?;
    match (file["type"].as_str(), file["sha"].as_str(), file["content"].as_str()) {
        (Some("file"), Some(sha), Some(content)) => {
            Ok(Some(File { sha: sha.into(), content: decode_base64(content)? }))
        }
        _ => Err(Failure::invalid("`path` is a folder, a link, or a file that is too large")),
    }
}

fn origin(settings: Object<'_>) -> Result<&str> {
    Ok(settings.optional("origin")?.unwrap_or("https://gitea.example"))
}

fn text<'a>(call: &'a Call, name: &str) -> Result<&'a str> {
    call.arguments().required(name)
}

/// A branch has one spelling here, or a rule on `main` could be passed as `refs/heads/main`. Gitea
/// would also take an empty name for the default branch.
fn branch<'a>(call: &'a Call, argument: &str) -> Result<&'a str> {
    let name = text(call, argument)?;
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    let is_qualified = name == "HEAD" || name.starts_with("refs/") || name.starts_with("heads/");
    if name.is_empty() || is_qualified || !name.chars().all(is_plain) {
        return Err(Failure::invalid(format!("`{argument}` must be a short name, such as `main`")));
    }
    Ok(name)
}

/// Gitea ignores the case of `OWNER/NAME`, so policies and grants see it in lower case.
fn repository(call: &Call) -> Result<String> {
    let repository = text(call, "repo")?.to_lowercase();
    if repository.matches('/').count() != 1 || !repository.is_ascii() {
        return Err(Failure::invalid("`repo` must be OWNER/NAME"));
    }
    segments(&repository)
}

fn url(call: &Call, path: &str) -> Result<String> {
    Ok(format!("{}/api/v1/repos/{}/{path}", origin(call.settings())?, repository(call)?))
}

fn file_url(call: &Call) -> Result<String> {
    url(call, &format!("contents/{}", segments(text(call, "path")?)?))
}

fn item<'a>(call: &Call, names: impl IntoIterator<Item = &'a str>) -> Result<Operand> {
    let mut all: Vec<String> = repository(call)?.split('/').map(Into::into).collect();
    all.extend(names.into_iter().map(Into::into));
    Ok(Operand::item(all))
}

fn file_item(call: &Call) -> Result<Operand> {
    let path = text(call, "path")?;
    // Policy must judge the very file that Gitea would open, so `docs/../.env` and `.env ` are refused.
    segments(path)?;
    if path.trim() != path {
        return Err(Failure::invalid("`path` cannot start or end with a space"));
    }
    item(call, ["files"].into_iter().chain(path.split('/')))
}
