//! The effects of each kind of request. Plugins describe tool calls, and may describe resources, prompts
//! and completion. The host has its own description of those, and of tasks.

use countersign_components::wit;
use countersign_consent::effect::{Category, DEFAULT_ACCOUNT, Resource};
use countersign_consent::facts::{Facts, UNKNOWN};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Result};
use countersign_disk::paths;
use url::Url;

use super::target::Target;
use crate::call::{Call, Method};
use crate::classify::{Declared, Examination, item};
use crate::declared_facts;

const MAX_URI_BYTES: usize = 4096;
/// The items beneath an account that the host itself names requests by.
const HOST_ITEMS: [&str; 3] = ["resources", "prompts", "tasks"];

pub(super) fn effects<S>(
    target: &Target<S>,
    call: &Call,
    examination: &mut Examination,
) -> Result<Vec<Declared>> {
    let effects = match call.method {
        Method::ListResources => vec![on_item(Category::Read, &["resources"])?],
        Method::CallTool => return examination.tool_effects(&call.arguments),
        Method::ListTasks => vec![on_item(Category::Read, &["tasks"])?],
        Method::GetTask | Method::TaskResult => {
            vec![on_item(Category::Read, &["tasks", text(call, "/taskId")?])?]
        }
        Method::CancelTask | Method::UpdateTask => {
            vec![on_item(Category::Update, &["tasks", text(call, "/taskId")?])?]
        }
        Method::ReadResource | Method::SubscribeResource | Method::GetPrompt | Method::Complete => {
            let understood = examination.request_effects()?;
            if understood.is_empty() { default_effects(target, call)? } else { understood }
        }
    };
    examination.with_stacked(effects)
}

/// Whether a request only keeps the conversation going. Clients make these by themselves, and they
/// return nothing that a person has not allowed, so they need no cover. A pause and a `forbid` hold.
pub(super) fn is_routine<S>(target: &Target<S>, call: &Call) -> bool {
    let is_own_task = || text(call, "/taskId").is_ok_and(|id| target.tasks.knows(id));
    call.continuation.is_none()
        && match call.method {
            Method::ListResources | Method::ListTasks | Method::SubscribeResource => true,
            Method::GetTask | Method::TaskResult | Method::CancelTask => is_own_task(),
            Method::CallTool
            | Method::ReadResource
            | Method::GetPrompt
            | Method::Complete
            | Method::UpdateTask => false,
        }
}

/// For a request that no plugin understands.
fn default_effects<S>(target: &Target<S>, call: &Call) -> Result<Vec<Declared>> {
    let uri = match call.method {
        Method::GetPrompt => {
            return Ok(vec![on_item(Category::Read, &["prompts", text(call, "/name")?])?]);
        }
        Method::Complete if text(call, "/ref/type")? == "ref/prompt" => {
            return Ok(vec![on_item(Category::Read, &["prompts", text(call, "/ref/name")?])?]);
        }
        Method::Complete => text(call, "/ref/uri")?,
        _ => text(call, "/uri")?,
    };
    let is_file =
        uri.trim_start().get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"));
    let resource = match (call.method == Method::Complete, is_file) {
        (true, true) => Resource::Path(file_path(&folder_being_completed(uri, &call.arguments))?),
        (true, false) => item(DEFAULT_ACCOUNT, &["resources".to_owned(), uri.to_owned()])?,
        (false, _) => resource(uri)?,
    };
    let is_opaque = resource.as_path().is_none() && could_hide_a_restricted_item(target);
    let doubt = is_opaque.then(|| {
        Declared::unknown(
            "its plugin does not say which item this resource is, and a rule restricts some",
        )
    });
    let mut read = Declared::new(Category::Read, Some(resource));
    read.extra.facts = facts_it_could_have(target);
    Ok([read].into_iter().chain(doubt).collect())
}

/// Nobody can say which facts a tool would have given the same read, so those that a rule reads are
/// not known.
fn facts_it_could_have<S>(target: &Target<S>) -> Facts {
    let tools = target.classifier.known_tools().iter();
    let reading = tools.filter(|tool| tool.categories.contains(&wit::Category::Read));
    let read = target.policy.facts_read_on(Category::Read);
    let names = declared_facts::declared_by(reading).into_iter().filter(|name| read.contains(name));
    names.map(|name| (name, UNKNOWN.to_owned())).collect()
}

/// A resource is another way to what the server's tools read. If rules single out some of that, and
/// nobody can say which item a URI is, then a person has to look.
fn could_hide_a_restricted_item<S>(target: &Target<S>) -> bool {
    let is_tools_item = |item: &Resource| {
        item.item_names().nth(2).is_none_or(|name| !HOST_ITEMS.contains(&name.as_str()))
    };
    target.policy.items_singled_out(&target.server).iter().any(is_tools_item)
}

fn text<'a>(call: &'a Call, pointer: &str) -> Result<&'a str> {
    let found =
        call.arguments.pointer(pointer).and_then(Json::as_str).filter(|text| !text.is_empty());
    found.ok_or_else(|| {
        Reason::MessageInvalid
            .because(format!("`{}` must be a string", pointer[1..].replace('/', ".")))
    })
}

fn on_item(category: Category, names: &[&str]) -> Result<Declared> {
    let segments: Vec<_> = names.iter().map(ToString::to_string).collect();
    Ok(Declared::new(category, Some(item(DEFAULT_ACCOUNT, &segments)?)))
}

/// A `file:` URI names its path. Any other names the item `resources/URI`.
fn resource(uri: &str) -> Result<Resource> {
    match Url::parse(uri) {
        Ok(url) if url.scheme() != "file" => {
            item(DEFAULT_ACCOUNT, &["resources".to_owned(), url.into()])
        }
        _ => file_path(uri).map(Resource::Path),
    }
}

/// Refuses any spelling on which servers differ, since there is then no one file that it means.
fn file_path(uri: &str) -> Result<String> {
    let decoded = uri.to_lowercase().replace("%2e", ".").replace("%2f", "/");
    let after_scheme = decoded
        .strip_prefix("file://localhost")
        .or(decoded.strip_prefix("file://"))
        .or(decoded.strip_prefix("file:"));
    let is_plain = uri.len() <= MAX_URI_BYTES
        && after_scheme.is_some_and(|path| path.starts_with('/') && !path.starts_with("//"))
        && !decoded.split('/').any(|name| name == "..")
        && !uri.contains(['?', '#', '\\'])
        && !uri.contains(char::is_control)
        && uri.trim() == uri;
    let path = Url::parse(uri).ok().filter(|_| is_plain).and_then(|url| url.to_file_path().ok());
    let path = path.and_then(|path| path.into_os_string().into_string().ok());
    let unclear =
        || Reason::CallInvalid.because(format!("{} is not a plain, absolute URI", quoted(uri)));
    Ok(paths::normalize(&path.ok_or_else(unclear)?))
}

/// Completing a variable of a `file:` template lists the folder that the text so far leads to.
fn folder_being_completed(template: &str, params: &Json) -> String {
    let given = |pointer: &str| params.pointer(pointer).and_then(Json::as_str);
    let mut parts = template.split('{');
    let mut uri = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (variable, literal) = part.split_once('}').unwrap_or((part, ""));
        let name = variable.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let is_completed = given("/argument/name") == Some(name);
        let value = if is_completed {
            given("/argument/value")
        } else {
            given(&format!("/context/arguments/{name}"))
        };
        uri.extend(variable.starts_with('/').then_some('/'));
        uri += value.unwrap_or_default();
        if is_completed {
            break;
        }
        uri += literal;
    }
    // An absolute value in `file:///{path}` doubles the slash.
    let uri = uri.replacen("file:////", "file:///", 1);
    match uri.rsplit_once('/') {
        Some((folder, _)) if !folder.eq_ignore_ascii_case("file:/") => format!("{folder}/"),
        _ => "file:///".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_uri_is_taken_only_in_a_spelling_that_all_servers_read_alike() {
        for uri in ["file:///w/a%20b", "file://localhost/w/a%20b", "FILE:/w/./a b"] {
            assert_eq!(resource(uri), Ok(Resource::Path("/w/a b".into())), "{uri}");
        }
        for uri in [
            "file:////localhost/w",
            "file://w/a",
            "file:w",
            "file:///w/%2E%2e/a",
            "file:///w?a",
            " file:///w",
            "/w/a",
        ] {
            assert_eq!(resource(uri).unwrap_err().reason, Reason::CallInvalid, "{uri}");
        }
    }

    #[test]
    fn a_completion_lists_the_folder_that_its_text_leads_to() {
        let params =
            r#"{"argument":{"name":"path","value":"priv/k"},"context":{"arguments":{"top":"w"}}}"#;
        let folder = |template| folder_being_completed(template, &Json::parse(params).unwrap());
        assert_eq!(folder("file:///{top}/{+path}.txt"), "file:///w/priv/");
        assert_eq!(folder("file:///srv{/path*}"), "file:///srv/priv/");
    }
}
