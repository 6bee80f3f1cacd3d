//! The terms on which waivers and grants can apply to a permitted call.

use countersign_consent::decide::CallContext;
use countersign_consent::session::Session;
use countersign_consent::{Digest, Reason, Result, ensure};

use super::permit::Permitted;
use crate::call::Method;
use crate::host::Host;

pub(super) fn check_not_sets_only(permitted: &Permitted) -> Result<()> {
    let only_in_sets = "this source is read through read sets alone. Suggest one with countersign_readset_suggest, for the person to approve.";
    let live = &permitted.described().target().state;
    ensure!(!live.binding.config.sets_only, Reason::SetsOnly, only_in_sets);
    Ok(())
}

pub(super) fn in_context<T>(
    permitted: &Permitted,
    session: &Session,
    host: &Host,
    question: impl FnOnce(&CallContext) -> T,
) -> T {
    let described = permitted.described();
    let (live, call) = (&described.target().state, described.call());
    let same_tool_in = |pinned: &Digest| {
        let holds = |digest| host.ledger.toolset_has(pinned, &call.name, &digest) == Ok(true);
        call.method != Method::CallTool
            || *pinned == live.catalog.digest
            || holds(described.tool_definition())
            || live.catalog.tool(&call.name).is_some_and(|tool| holds(tool.digest_as_listed()))
    };
    let context = CallContext {
        now: live.view.now,
        generation: live.view.lineage.generation,
        mode: live.view.snapshot.settings.mode,
        session,
        server: &live.binding.identity.name,
        server_identity: live.binding.digest,
        same_tool_in: &same_tool_in,
        is_confined: described.is_confined(),
    };
    question(&context)
}
