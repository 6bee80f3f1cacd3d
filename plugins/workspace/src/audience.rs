//! Whom each share reaches, as the facts `to` and `role`.

use countersign_plugin::{Call, NOT_KNOWN, Object, Result, Value, serde_json};
use recipients::{ANYONE, TO};
use tool_table::{Facts, is_given};

const ROLE: &str = "role";

pub(crate) const ADDRESSEES: Facts = Facts::one(&[TO], addressees);
pub(crate) const FORWARDED_TO: Facts = Facts::one(&[TO], forwarded_to);
pub(crate) const NEW_GUESTS: Facts = Facts::one(&[TO], new_guests);
/// A call does not show which guests an event already has.
pub(crate) const ALL_GUESTS: Facts =
    Facts::one(&[TO], |call| Ok([new_guests(call)?, not_known()].concat()));
/// People whom only Google could name, such as those who can open a folder.
pub(crate) const UNNAMED: Facts = Facts::one(&[TO], |_| Ok(not_known()));
pub(crate) const GIVEN_ACCESS: Facts = Facts::together(&[TO, ROLE], given_access);
pub(crate) const LINK_HOLDERS: Facts = Facts::together(&[TO, ROLE], link_holders);

fn not_known() -> Vec<String> {
    vec![NOT_KNOWN.into()]
}

/// The server takes a list, and for some arguments the JSON text of one.
fn entries(value: Option<&Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(list)) => list.clone(),
        Some(Value::String(text)) if text.is_empty() => Vec::new(),
        Some(Value::String(text)) => {
            serde_json::from_str(text).unwrap_or_else(|_| vec![text.as_str().into()])
        }
        other => other.into_iter().cloned().collect(),
    }
}

fn addresses(value: Option<&Value>) -> Vec<String> {
    let found = value.and_then(Value::as_str).map(recipients::in_list);
    found.filter(|found| !found.is_empty()).unwrap_or_else(not_known)
}

fn addressees(call: &Call) -> Result<Vec<String>> {
    let arguments = call.arguments();
    let mut found = Vec::new();
    for name in ["to", "cc", "bcc"] {
        found.extend(recipients::in_list(arguments.optional(name)?.unwrap_or_default()));
    }
    // A reply to all takes from the thread whichever of `to` and `cc` the call leaves out.
    let replies_to_all = arguments.get("reply_all").is_some_and(|value| value != false);
    if !is_given(arguments, "to") || (replies_to_all && arguments.get("cc").is_none()) {
        found.extend(not_known());
    }
    Ok(found)
}

fn forwarded_to(call: &Call) -> Result<Vec<String>> {
    let action: Option<Object> = call.arguments().optional("filter_action")?;
    Ok(addresses(action.and_then(|action| action.get("forward"))))
}

fn new_guests(call: &Call) -> Result<Vec<String>> {
    let guests = entries(call.arguments().get("attendees"));
    Ok(guests.iter().flat_map(|guest| addresses(guest.get("email").or(Some(guest)))).collect())
}

fn given_access(call: &Call) -> Result<Vec<Vec<String>>> {
    let arguments = call.arguments();
    let action: &str = arguments.required("action")?;
    let with_role = |people: Vec<String>, role: &str| -> Vec<_> {
        people.into_iter().map(|to| vec![to, role.to_owned()]).collect()
    };
    Ok(match action.trim().to_ascii_lowercase().as_str() {
        "grant" => {
            let who = arguments.get("share_with");
            with_role(holders(arguments.get("share_type"), who, who), role(arguments.get(ROLE)))
        }
        "grant_batch" => {
            let of = |it: &Value| {
                let people = holders(it.get("share_type"), it.get("email"), it.get("domain"));
                with_role(people, role(it.get(ROLE)))
            };
            entries(arguments.get("recipients")).iter().flat_map(of).collect()
        }
        "transfer_owner" => with_role(addresses(arguments.get("new_owner_email")), "owner"),
        // Only the permission's id is given. Without a role, the permission keeps the one that it has.
        "update" => {
            with_role(not_known(), arguments.get(ROLE).map_or(NOT_KNOWN, |it| role(Some(it))))
        }
        _ => Vec::new(),
    })
}

fn holders(kind: Option<&Value>, address: Option<&Value>, domain: Option<&Value>) -> Vec<String> {
    match kind.map_or(Some("user"), Value::as_str) {
        Some("user" | "group") => addresses(address),
        Some("domain") => {
            vec![recipients::whole_domain(domain.and_then(Value::as_str).unwrap_or_default())]
        }
        Some(ANYONE) => vec![ANYONE.into()],
        _ => not_known(),
    }
}

fn role(given: Option<&Value>) -> &str {
    let name = given.map_or(Some("reader"), Value::as_str);
    name.filter(|name| matches!(*name, "reader" | "commenter" | "writer")).unwrap_or(NOT_KNOWN)
}

fn link_holders(call: &Call) -> Result<Vec<Vec<String>>> {
    let given = call.arguments().get("link_sharing").filter(|value| *value != "off");
    Ok(Vec::from_iter(given.map(|it| vec![ANYONE.into(), role(Some(it)).into()])))
}
