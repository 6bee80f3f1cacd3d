//! Resources, completions and prompts. They read the same items as the tools that show the same data.

use countersign_plugin::{Call, Effect, Failure, Object, Operand, Result};
use percent_encoding::percent_decode_str;

use crate::checks::{lookalike, url_path, url_segment};

pub(crate) fn effects(call: &Call) -> Result<Vec<Effect>> {
    let parameters = call.arguments();
    let items = match call.tool.as_str() {
        "resources/read" | "resources/subscribe" => resource(text(parameters, "uri")?)?,
        "completion/complete" => completion(parameters)?,
        "prompts/get" => prompt(text(parameters, "name")?),
        _ => Vec::new(),
    };
    Ok(items.into_iter().map(Effect::read).collect())
}

/// The server's prompts are fixed text with the arguments filled in, and fetch nothing.
fn prompt(name: &str) -> Vec<Operand> {
    match name {
        "AssignCodingAgent" | "issue_to_fix_workflow" => vec![Operand::item(["prompts", name])],
        _ => Vec::new(),
    }
}

fn resource(uri: &str) -> Result<Vec<Operand>> {
    // These are the server's own pages, which hold nothing of the account's.
    if uri.starts_with("ui://github-mcp-server/") {
        return Ok(vec![Operand::item(["resources", uri])]);
    }
    let unmatched = || Failure::invalid("`uri` matches none of the server's resource templates");
    let names: Vec<&str> = uri.strip_prefix("repo://").ok_or_else(unmatched)?.split('/').collect();
    let [owner, repo, rest @ ..] = names.as_slice() else { return Err(unmatched()) };
    let is_hex = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let (named_ref, path) = match rest {
        ["contents", path @ ..] => (None, path),
        ["sha", sha, "contents", path @ ..] if is_hex(sha) => (None, path),
        ["refs", "pull", number, "head", "contents", path @ ..] if is_number(number) => {
            (None, path)
        }
        ["refs", "heads" | "tags", name, "contents", path @ ..] => (Some(*name), path),
        _ => return Err(unmatched()),
    };
    if uri.contains(['?', '#', ',']) {
        return Err(Failure::invalid("`uri` must percent-encode `?`, `#` and `,`"));
    }
    let (owner, repo) = (name("owner", owner)?, name("repo", repo)?);
    let file = |path: &[String]| {
        Operand::item([owner, repo, "files"].into_iter().chain(path.iter().map(String::as_str)))
    };
    let path = decoded_names(&path.join("/"))?;
    let Some(named_ref) = named_ref else { return Ok(vec![file(&path)]) };

    // The server joins the ref and the path into one URL, and GitHub decides where the ref ends. Since a
    // ref's name can hold slashes, each tail of the whole could be the file.
    let whole = [decoded_names(named_ref)?, path].concat();
    let tails: Vec<_> = (1..whole.len()).map(|start| file(&whole[start..])).collect();
    if tails.is_empty() { Err(unmatched()) } else { Ok(tails) }
}

/// The names in a percent-encoded path. The server decodes it before it splits it.
fn decoded_names(encoded: &str) -> Result<Vec<String>> {
    let path = percent_decode_str(encoded).decode_utf8();
    let path = path.map_err(|_| Failure::invalid("`uri` is not percent-encoded UTF-8"))?;
    url_path("uri", &path, &[".."], &[])?;
    Ok(path_names(&path).map(Into::into).collect())
}

fn path_names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

fn completion(parameters: Object) -> Result<Vec<Operand>> {
    let reference = object(parameters, "ref")?;
    if text(reference, "type")? == "ref/prompt" {
        return Ok(prompt(text(reference, "name")?));
    }
    let Some(template) = text(reference, "uri")?.strip_prefix("repo://") else {
        return Ok(Vec::new());
    };
    let argument = object(parameters, "argument")?;
    let (completed, typed) = (text(argument, "name")?, text(argument, "value")?);
    if completed == "owner" {
        return Ok(vec![Operand::item(["@me"]), Operand::item(["@users"])]);
    }
    let context = Context::parse(parameters, template)?;
    let owner = context.name("owner", 0)?;
    let beneath: Vec<&str> = match completed {
        "repo" => return Ok(vec![Operand::item([owner])]),
        "branch" => vec!["branches"],
        "sha" => vec!["commits"],
        "tag" => vec!["tags"],
        "prNumber" => vec!["pulls"],
        "path" => {
            let folder = typed.rsplit_once('/').map_or("", |(folder, _)| folder);
            url_path("value", folder, &[".."], &[])?;
            ["files"].into_iter().chain(path_names(folder)).collect()
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Operand::item([owner, context.name("repo", 1)?].into_iter().chain(beneath))])
}

/// The template's variables that a completion has already filled in.
struct Context<'a> {
    arguments: Option<Object<'a>>,
    /// The template's URI after `repo://`.
    template: &'a str,
}

impl<'a> Context<'a> {
    fn parse(parameters: Object<'a>, template: &'a str) -> Result<Self> {
        let member = |outer: Object<'a>, name| {
            check_spelling(outer, name)?;
            outer.optional::<Object>(name)
        };
        let arguments = match member(parameters, "context")? {
            Some(context) => member(context, "arguments")?,
            None => None,
        };
        let context = Self { arguments, template };
        for reference in ["branch", "sha", "tag"] {
            url_path(reference, context.argument(reference)?, &[".", ".."], &['?', '#'])?;
        }
        Ok(context)
    }

    fn argument(&self, variable: &str) -> Result<&'a str> {
        self.arguments.map_or(Ok(""), |arguments| text(arguments, variable))
    }

    /// The owner or repository: from the arguments, or written into the template at this position.
    fn name(&self, variable: &str, position: usize) -> Result<&'a str> {
        let written = self.template.split('/').nth(position).filter(|name| !name.contains('{'));
        match (self.argument(variable)?, written) {
            ("", Some(written)) => name(variable, written),
            (given, Some(written)) if !given.eq_ignore_ascii_case(written) => {
                Err(Failure::invalid(format!(
                    "the template and the context give different values for `{variable}`"
                )))
            }
            (given, _) => name(variable, given),
        }
    }
}

fn name<'a>(variable: &str, text: &'a str) -> Result<&'a str> {
    if text.is_empty() {
        return Err(Failure::invalid(format!("`{variable}` is missing")));
    }
    url_segment(variable, text).map(|()| text)
}

/// A string member, which is empty if it is absent.
fn text<'a>(outer: Object<'a>, name: &str) -> Result<&'a str> {
    check_spelling(outer, name)?;
    Ok(outer.optional(name)?.unwrap_or_default())
}

fn object<'a>(outer: Object<'a>, name: &str) -> Result<Object<'a>> {
    check_spelling(outer, name)?;
    outer.required(name)
}

/// Refuses a second member that Go's JSON parser would take for this one.
fn check_spelling(outer: Object, name: &str) -> Result<()> {
    let mut others = outer.entries().map(|(other, _)| other).filter(|other| *other != name);
    others.try_for_each(|other| lookalike(other, [name]))
}

#[cfg(test)]
mod tests {
    use countersign_plugin::Value;
    use countersign_plugin::serde_json::json;

    use super::*;

    fn items(method: &str, parameters: &Value) -> Result<Vec<String>> {
        let joined = |effect: Effect| match effect.operand {
            Operand::Item(names) => names.join("/"),
            other => format!("{other:?}"),
        };
        let call = Call::new(method, &parameters.to_string(), "{}")?;
        Ok(effects(&call)?.into_iter().map(joined).collect())
    }

    fn read(uri: &str) -> Result<Vec<String>> {
        items("resources/read", &json!({"uri": uri}))
    }

    fn complete(name: &str, value: &str, context: &Value) -> Result<Vec<String>> {
        let reference =
            json!({"type": "ref/resource", "uri": "repo://{owner}/{repo}/contents{/path*}"});
        let argument = json!({"name": name, "value": value});
        let parameters =
            json!({"ref": reference, "argument": argument, "context": {"arguments": context}});
        items("completion/complete", &parameters)
    }

    #[test]
    fn every_template_reads_the_file_that_it_names() {
        for at in ["", "sha/abc123/", "refs/heads/main/", "refs/tags/v1/", "refs/pull/7/head/"] {
            let uri = format!("repo://octo/app/{at}contents/%2Eenv");
            assert_eq!(read(&uri).unwrap(), ["octo/app/files/.env"], "{uri}");
        }
        assert_eq!(read("repo://octo/app/contents/a%2Fb//c").unwrap(), ["octo/app/files/a/b/c"]);
    }

    #[test]
    fn a_folder_cannot_hide_in_a_ref_nor_a_ref_in_a_path() {
        for uri in ["refs/heads/main%2Fpriv/contents/k", "refs/heads/fix/contents/1/priv/k"] {
            let found = read(&format!("repo://octo/app/{uri}")).unwrap();
            assert!(found.contains(&"octo/app/files/priv/k".into()), "{found:?}");
        }
    }

    #[test]
    fn a_uri_that_could_reach_another_repository_is_invalid() {
        for uri in [
            "repo://octo/app/contents/../../private/HEAD/k",
            "repo://octo/app/contents/%2e%2e%2Fk",
            "repo://octo/app/contents/%252e%252e/k",
            "repo://octo/app/refs/heads/..%2F..%2F..%2Fprivate%2FHEAD/contents/k",
            "repo://octo/app/sha/refs/contents/heads/main/priv/k",
            "repo://octo/%70rivate/contents/k",
            "REPO://octo/private/contents/k",
            "repo://octo",
        ] {
            assert!(matches!(read(uri), Err(Failure::Invalid(_))), "{uri}");
        }
        let twice =
            json!({"uri": "repo://octo/app/contents/a", "URI": "repo://octo/private/contents/k"});
        assert!(items("resources/read", &twice).is_err());
    }

    #[test]
    fn a_completion_reads_what_it_lists() {
        let context = json!({"owner": "octo", "repo": "app"});
        for (name, value, item) in [
            ("repo", "a", "octo"),
            ("branch", "", "octo/app/branches"),
            ("sha", "", "octo/app/commits"),
            ("tag", "", "octo/app/tags"),
            ("prNumber", "", "octo/app/pulls"),
            ("path", "RE", "octo/app/files"),
            ("path", "priv/keys/k", "octo/app/files/priv/keys"),
        ] {
            assert_eq!(complete(name, value, &context).unwrap(), [item], "{name}");
        }
        let climbing =
            json!({"owner": "octo", "repo": "app", "branch": "../../../private/git/trees/HEAD"});
        assert!(complete("path", "", &climbing).is_err());
        assert!(complete("path", "", &json!({"owner": "octo"})).is_err());
    }

    #[test]
    fn only_the_servers_own_prompts_are_understood() {
        let get = |name| items("prompts/get", &json!({"name": name})).unwrap();
        assert_eq!(get("issue_to_fix_workflow"), ["prompts/issue_to_fix_workflow"]);
        assert!(get("other").is_empty());
    }
}
