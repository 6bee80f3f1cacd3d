//! Read sets in the gate. Each of a set's reads takes the same steps as any call, and the set covers it.

use std::sync::Arc;

use countersign_consent::ids::{Selector, SetId};
use countersign_consent::readset::confirm::check_size;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::readset::{Draft, Read, Terms};
use countersign_consent::session_history::SessionHistory;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Delivery, Reason, Refusal, Reply, Result, ensure};
use countersign_ledger::readsets::SetRow;
use countersign_ledger::{ReadEnding, RefusedCall, Revision, View};

use crate::call::Call;
use crate::gate::Gate;
use crate::host::Host;
use crate::pipeline::{self, Planned, Record, Recorded};
use crate::run::{MAX_PASSES, keeps_changing};
use crate::server::{Server, Spec};

pub const SUGGEST: &str = "countersign_readset_suggest";
pub const LIST: &str = "countersign_readset_list";
pub const READ: &str = "countersign_readset_read";

impl Gate {
    /// The trusted providers, which are what a set can read from.
    pub fn sources(&self) -> Result<Vec<String>> {
        let servers = &self.snapshot()?.servers;
        let providers = servers.iter().filter(|(_, config)| config.is_provider());
        Ok(providers.map(|(name, _)| name.clone()).collect())
    }

    /// Checks reads against policy, and against what a set may hold. No service is asked.
    pub fn draft(&self, reads: Vec<Read>) -> Result<Draft> {
        let (draft, host, sources) = (Draft::new(reads)?, self.host()?, self.sources()?);
        let (view, known) =
            (host.view()?, if sources.is_empty() { "none".into() } else { listed(&sources) });
        for (read, number) in draft.reads.iter().zip(1..) {
            let unknown = format!(
                "read {number}: {} is no trusted provider. There are: {known}",
                quoted(&read.source)
            );
            ensure!(sources.contains(&read.source), Reason::SetInvalid, unknown);
            plan_read(&host, &view, read, None).map_err(|refusal| of_read(number, refusal))?;
        }
        Ok(draft)
    }

    /// Leaves a draft for a person to look at. It gives no access.
    pub fn suggest(&self, reads: Vec<Read>) -> Result<SetRow> {
        let host = self.host()?;
        let suggested =
            self.draft(reads).and_then(|draft| host.ledger.suggest(&*host.join()?, &draft));
        suggested.inspect_err(|refusal| record_refusal(&host, SUGGEST, refusal))
    }

    /// The handles of this session's approved set, during a turn.
    pub fn handles(&self) -> Result<Vec<Selector>> {
        let host = self.host()?;
        let readable = host.join().and_then(|session| host.ledger.readable(&session));
        Ok(readable.inspect_err(|refusal| record_refusal(&host, LIST, refusal))?.handles())
    }

    /// Reads one entry, as it was signed. The value is handed over only once its receipt is stored.
    pub fn read_entry(&self, handle: &Selector) -> Result<Reply> {
        let host = self.host()?;
        let (recorded, terms, revision) = record_read(&host, handle)
            .inspect_err(|refusal| record_refusal(&host, READ, refusal))?;
        let attempt = recorded
            .attempt()
            .cloned()
            .ok_or(Reason::ReadInterrupted.because("the read was not recorded as a set's"))?;
        read_recorded(&host, recorded, &attempt, &terms, revision).inspect_err(|refusal| {
            // An attempt that is left without an outcome is not replayed, which is the safe side.
            if let Err(failure) =
                host.ledger.finish_read(&attempt, ReadEnding::Failed(refusal.reason))
            {
                tracing::warn!(reason = %failure.reason, "a failed read could not be recorded");
            }
        })
    }

    /// A read's terms as they are now. This asks the service, once policy has permitted the read.
    pub fn observe(&self, read: &Read) -> Result<Terms> {
        let host = self.host()?;
        let planned = plan_read(&host, &host.view()?, read, None)?;
        Ok(Terms {
            read: read.clone(),
            observed: planned.observe(&host)?,
            described: planned.as_read(),
        })
    }

    /// Refuses unless a read's terms are still these.
    pub fn observe_again(&self, terms: &Terms) -> Result<()> {
        let host = self.host()?;
        check_terms(&host, &host.view()?, terms, None)
    }
}

/// Says which read of a set was refused.
pub fn of_read(number: usize, Refusal { reason, detail }: Refusal) -> Refusal {
    reason.because(format!("read {number}: {detail}"))
}

/// The pipeline's first steps, for a read that a set may hold. It is judged on `history` if that is
/// given, and otherwise on the session's as it is now.
fn plan_read(
    host: &Host,
    view: &Arc<View>,
    read: &Read,
    history: Option<Arc<SessionHistory>>,
) -> Result<Planned> {
    let server = Server::new(Spec { name: read.source.clone(), ..Spec::default() });
    let call = Call::tool(read.tool.clone(), read.arguments.clone());
    let mut target = pipeline::target(host, view, &server, None, &call)?;
    if let Some(history) = history {
        target = target.with_history(history);
    }
    let described = pipeline::describe(target, call)?;
    let permitted = pipeline::permit(described, &|_| false)?;
    // A write is refused before it is planned, since planning it could contact the service.
    permitted.as_read().check()?;
    pipeline::plan(permitted, host)?.done()
}

fn check_terms(
    host: &Host,
    view: &Arc<View>,
    terms: &Terms,
    history: Option<Arc<SessionHistory>>,
) -> Result<()> {
    let planned = plan_read(host, view, &terms.read, history)?;
    terms.check_described(&planned.as_read())?;
    terms.check_observed(&planned.observe(host)?)
}

/// The recorded read, its signed terms, and the revision that it was judged under.
fn record_read(host: &Host, handle: &Selector) -> Result<(Recorded, Terms, Revision)> {
    for _ in 0..MAX_PASSES {
        let (session, view) = (host.join()?, host.view()?);
        let readable = host.ledger.readable(&session)?;
        let (set, entry) = readable.entry(handle)?;
        let planned = plan_read(host, &view, &entry.terms.read, None);
        let covered = planned
            .and_then(|planned| pipeline::cover_by_read_set(planned, session, &readable, handle));
        if let Record::Done(recorded) =
            pipeline::record(covered.map_err(|why| without_detail(set, why))?, host)?
        {
            return Ok((recorded, entry.terms.clone(), view.revision));
        }
    }
    Err(keeps_changing())
}

/// Checks the source and the approval before and after the read.
fn read_recorded(
    host: &Host,
    recorded: Recorded,
    attempt: &Attempt,
    terms: &Terms,
    revision: Revision,
) -> Result<Reply> {
    let hidden = |why| without_detail(&attempt.set, why);
    recorded.planned().observe(host).and_then(|now| terms.check_observed(&now)).map_err(hidden)?;
    // Asking the service takes time, in which the person may have changed their mind.
    host.ledger.check_read(attempt, revision)?;
    // The read is in the session's history by now, and must not be withheld because of itself.
    let history = recorded.planned().history().cloned();
    let reply = match pipeline::execute_and_wait(recorded, host) {
        Delivery::Answered(reply) => reply,
        Delivery::NotSent(why) | Delivery::Lost(why) => return Err(hidden(why)),
    };
    let (Reply::Result(value) | Reply::Error(value)) = &reply;
    check_size(value)?;
    let view = host.view()?;
    check_terms(host, &view, terms, history).map_err(hidden)?;
    host.ledger
        .finish_read(attempt, ReadEnding::Value { terms, value, judged_under: view.revision })?;
    Ok(reply)
}

/// The detail could quote the entry's terms or its source, of which the agent knows only a handle.
fn without_detail(set: &SetId, refusal: Refusal) -> Refusal {
    refusal.reason.because(format!("this entry's value is withheld. A person can check its source with `countersign readset review {set}`."))
}

fn record_refusal(host: &Host, tool: &str, refusal: &Refusal) {
    host.record_refusal(&RefusedCall {
        server: None,
        tool,
        effects: &[],
        details: None,
        reason: refusal.reason,
    });
}
