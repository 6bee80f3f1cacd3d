//! Keeping restricted files out of a server's result, and saying that they were left out.

use countersign_consent::text::{excerpt, listed, quoted};
use countersign_consent::{Json, Reason, Reply, Result};
use countersign_disk::git::Listing;
use countersign_disk::paths;

use super::describe::{Described, describe};
use super::narrow::{LeftOut, judge_and_narrow};
use super::permit::Permitted;
use super::target::Target;
use crate::call::{Call, Method};

const MAX_NAMED: usize = 10;

/// Whether [`finish`] has anything to do for this call.
pub(super) fn needs_finishing(permitted: &Permitted) -> bool {
    changes_the_result(permitted) || !permitted.listings().is_empty()
}

fn changes_the_result(permitted: &Permitted) -> bool {
    !permitted.left_out().paths.is_empty()
        || permitted.described().call().method == Method::ListResources
}

/// The reply as the agent may have it. If the result cannot be made so, the agent gets none of it.
pub(super) fn finish(permitted: &Permitted, reply: Reply) -> Result<Reply> {
    permitted.listings().iter().try_for_each(Listing::check_still_complete)?;
    let text = match reply {
        Reply::Result(text) if changes_the_result(permitted) => text,
        other => return Ok(other),
    };
    let unreadable =
        |error| Reason::UpstreamInvalid.because(format!("the server's result is {error}"));
    let mut result = Json::parse(&text).map_err(unreadable)?;
    let described = permitted.described();
    if let (Method::ListResources, Some(Json::Array(resources))) =
        (described.call().method, result.get_mut("resources"))
    {
        resources.retain(|resource| may_be_listed(described, resource));
    } else if result.get("isError") != Some(&Json::Bool(true)) || permitted.left_out().needs_filter
    {
        leave_out(described, permitted.left_out(), &mut result)?;
    }
    Ok(Reply::Result(result.text()))
}

/// A resource is listed unless policy would refuse to read it.
fn may_be_listed(listing: &Described, resource: &Json) -> bool {
    let Target { server, actor, runner, classifier, policy, confinement, .. } = listing.target();
    let mut target = Target::offline(server, actor, *runner, classifier.clone(), policy.clone());
    target.confinement.clone_from(confinement);
    target.judged_on.clone_from(&listing.target().judged_on);
    let mut params = Json::Object(
        resource.get("uri").map(|uri| ("uri".to_owned(), uri.clone())).into_iter().collect(),
    );
    let read = describe(target, Call::request(Method::ReadResource, &mut params));
    let judged = read.and_then(|described| judge_and_narrow(described, &|_| false));
    judged.is_ok_and(|judged| judged.rulings.iter().all(|ruling| ruling.refusal.is_none()))
}

fn leave_out(described: &Described, left_out: &LeftOut, result: &mut Json) -> Result<()> {
    if left_out.needs_filter {
        // Only text can be filtered, so whatever else the result holds is dropped.
        let Json::Object(members) = result else { return Err(unfilterable()) };
        members.retain(|(name, _)| matches!(name.as_str(), "content" | "isError" | "resultType"));
        let Some(Json::Array(blocks)) = result.get_mut("content") else {
            return Err(unfilterable());
        };
        let mut examination = described.examine();
        for block in blocks {
            let text = block.get("text").and_then(Json::as_str).ok_or_else(unfilterable)?;
            *block = text_block(&examination.filter(&left_out.paths, text)?);
        }
    }
    if let Some(Json::Array(blocks)) = result.get_mut("content") {
        let roots = &described.analysis().paths.roots;
        blocks.push(text_block(&note(&left_out.paths, roots)));
    }
    Ok(())
}

fn unfilterable() -> countersign_consent::Refusal {
    Reason::CallTooWide
        .because("the result holds restricted files, and is not text that they can be taken out of")
}

fn text_block(text: &str) -> Json {
    Json::Object(vec![("type".to_owned(), "text".into()), ("text".to_owned(), text.into())])
}

pub(super) fn note(left_out: &[String], roots: &[String]) -> String {
    let short = |path: &String| {
        quoted(&excerpt(
            roots.iter().find_map(|root| paths::relative(path, root)).unwrap_or(path),
            120,
        ))
    };
    let more = left_out.len().checked_sub(MAX_NAMED).filter(|more| *more > 0);
    let names =
        left_out.iter().take(MAX_NAMED).map(short).chain(more.map(|more| format!("{more} more")));
    format!(
        "[Countersign left out {}, as forbidden or as needing a person's signature.]",
        listed(names)
    )
}
