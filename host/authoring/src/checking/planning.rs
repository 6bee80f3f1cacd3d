//! Asking a provider's planner about a write, under the gate's own checks.

use std::path::Path;

use countersign_components::Configured;
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::intent::{Part, Plan};
use countersign_consent::presentation::describe;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_gate::pipeline::{Described, Offline, locate};
use countersign_providers::{Bounds, Service};

use super::stand_in::Paths;

/// A request as its first line, its headers, an empty line and its body. Any other plan in the words
/// that a person would be shown.
pub(super) fn plan(
    planner: &Configured,
    described: &Described<Offline>,
    tool: &str,
    disk: &Paths,
    effects: &[Effect],
) -> Result<String> {
    ensure!(!only_reads(effects), Reason::CallInvalid, "a read has no plan");
    let (arguments, mut examination) = (&**described.arguments(), described.examine());
    let content = |path: &str| disk.content(Path::new(path));
    let digest = &|path: &str| Ok(content(path).map(Digest::of));
    let bounds =
        Bounds { arguments, effects, service: &Service::of(planner)?, account: None, digest };
    let call = planner.call(tool, arguments, &examination.paths);
    let plan =
        bounds.plan(&planner.plugin, &call, &mut |path| locate(&mut examination, effects, path))?;
    let Plan::Http { request, body, .. } = &plan else { return Ok(describe(&plan)) };
    let text = |part: &Part| match part {
        Part::File { path, .. } => content(path).unwrap_or_default().to_owned(),
        _ => String::from_utf8_lossy(part.inline(arguments).unwrap_or_default()).into(),
    };
    let headers: String = request.headers.iter().map(|(k, v)| format!("{k}: {v}\n")).collect();
    let body: String = body.iter().map(text).collect();
    Ok(format!("{request}\n{headers}\n{body}"))
}
