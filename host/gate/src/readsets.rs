//! The agent's side of read sets, and observing a source for a person who prepares or reviews one.

mod reading;

use countersign_consent::ids::Selector;
use countersign_consent::readset::confirm::Readable;
use countersign_consent::readset::{DescribedRead, Draft, ObservedSource, Origin, Read, Terms};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Reason, Refusal, Reply, Result, ensure};
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::readsets::SetRow;
use countersign_ledger::{Durability, Tx};
use countersign_providers::{Provider, ProviderCall};

use crate::host::{Host, InForce};
use crate::pipeline::{Derived, no_executor};
use crate::server::{Server, Spec};
use crate::{Call, Gate};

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

    /// Holds reads to policy, and to what a set may hold. No reader runs, and no service is asked.
    pub fn draft(&self, reads: Vec<Read>) -> Result<Draft> {
        let (draft, host, sources) = (Draft::new(reads)?, self.host()?, self.sources()?);
        for (read, number) in draft.reads.iter().zip(1..) {
            let known = if sources.is_empty() { "none".into() } else { listed(&sources) };
            let unknown =
                format!("{} is no trusted provider. There are: {known}", quoted(&read.source));
            ensure!(
                sources.contains(&read.source),
                Reason::SetInvalid,
                format!("read {number}: {unknown}")
            );
            host.vet(read).map_err(|refusal| of_read(number, refusal))?;
        }
        Ok(draft)
    }

    /// Leaves a draft for a person to look at. It gives nothing.
    pub fn suggest(&self, reads: Vec<Read>) -> Result<SetRow> {
        let host = self.host()?;
        let suggested = self.draft(reads).and_then(|draft| {
            host.store.write(Durability::Buffered, |tx| {
                let (_, session) = host.attend(tx)?;
                tx.touch_session(&session)?;
                tx.add_draft(&session.id, Origin::Agent, &draft)
            })
        });
        suggested.inspect_err(|refusal| host.record_set_refusal(SUGGEST, refusal))
    }

    /// The handles of this session's approved set, during a turn.
    pub fn handles(&self) -> Result<Vec<Selector>> {
        let host = self.host()?;
        let readable = host.readable_now();
        Ok(readable.inspect_err(|refusal| host.record_set_refusal(LIST, refusal))?.handles())
    }

    /// Reads one entry, as it was signed.
    pub fn read_entry(&self, handle: &Selector) -> Result<Reply> {
        self.host()?.read_entry(handle)
    }

    /// A read's terms as they are now. This asks the service, once policy has let the read through.
    pub fn observe(&self, read: &Read) -> Result<Terms> {
        let host = self.host()?;
        let vetted = host.vet(read)?;
        Ok(Terms { read: read.clone(), observed: vetted.sight()?, described: vetted.footing })
    }

    /// Refuses unless a read's terms are still these.
    pub fn observe_again(&self, terms: &Terms) -> Result<()> {
        self.host()?.vet_again(terms)?.sight().and_then(|now| terms.check_observed(&now))
    }
}

/// Says which read of a set was refused.
pub fn of_read(number: usize, Refusal { reason, detail }: Refusal) -> Refusal {
    reason.because(format!("read {number}: {detail}"))
}

/// A read that policy permits, and that has no effect but reading.
struct Vetted<'a> {
    host: &'a Host,
    read: &'a Read,
    derived: Derived,
    footing: DescribedRead,
}

impl Host {
    fn vet<'a>(&'a self, read: &'a Read) -> Result<Vetted<'a>> {
        let server = Server::new(Spec { name: read.source.clone(), ..Spec::default() });
        let mut call = Call::tool(read.tool.clone(), read.arguments.clone());
        let derived = self.derive(self.in_force()?, &server, None, &mut call, &mut Vec::new())?;
        let footing = DescribedRead {
            server_identity: derived.binding.digest,
            tool_definition: derived.tool_definition,
            effects: derived.effects.clone(),
        };
        footing.check()?;
        Ok(Vetted { host: self, read, derived, footing })
    }

    fn vet_again<'a>(&'a self, terms: &'a Terms) -> Result<Vetted<'a>> {
        let vetted = self.vet(&terms.read)?;
        terms.check_described(&vetted.footing).map(|()| vetted)
    }

    /// A refusal is committed too: it may name a session that has only just been opened.
    fn readable_now(&self) -> Result<Readable> {
        self.store.write(Durability::Buffered, |tx| Ok(self.readable(tx)))?
    }

    fn readable(&self, tx: &Tx) -> Result<Readable> {
        InForce::of(tx)?.check_not_paused()?;
        tx.readable(&self.attend(tx)?.1.id)
    }

    fn record_set_refusal(&self, tool: &str, refusal: &Refusal) {
        if refusal.reason == Reason::StoreBusy {
            return;
        }
        let recorded = self.store.write(Durability::Buffered, |tx| {
            let (actor, session) = self.attend(tx).ok().map(|(_, s)| (s.actor, s.id)).unzip();
            let event = Event::new(Kind::Call).refused(refusal.reason);
            tx.record(Event { actor, session, tool: Some(tool.to_owned()), ..event })
        });
        if let Err(failure) = recorded {
            tracing::warn!(reason = %failure.reason, "a refusal could not be recorded");
        }
    }
}

impl Vetted<'_> {
    fn ask<T>(&self, question: impl FnOnce(&Provider, &ProviderCall) -> Result<T>) -> Result<T> {
        let (Read { tool, arguments, .. }, binding) = (self.read, &*self.derived.binding);
        let (store, effects) = (&self.host.store, &self.footing.effects);
        let provider = binding.provider.as_ref().ok_or_else(no_executor)?;
        question(provider, &binding.provider_call(store, tool, arguments, effects))
    }

    fn sight(&self) -> Result<ObservedSource> {
        let source = self.ask(|provider, provider_call| provider.observe(provider_call))?;
        Ok(ObservedSource { account: source.account, revision: source.revision })
    }
}
