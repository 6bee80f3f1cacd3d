//! The service's own names for a request's items, for a person who has opened it.
//!
//! They are asked for only then. If they were fetched when the call arrives, an agent could make the
//! host contact the service without anybody's consent.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::effect::{Effect, Resource};
use countersign_consent::intent::Intent;
use countersign_sandbox::{ReaderImports, wit};

use super::folders::Folders;
use super::reads::{Patience, Reads};
use crate::Gate;
use crate::accounts::Credential;
use crate::server::{Server, Spec};

const MAX_LABELS: usize = 8;

impl Gate {
    /// Whatever cannot be had quickly is left out.
    pub fn labels(&self, intent: &Intent) -> Vec<(Resource, String)> {
        let mut items = Vec::new();
        for item in intent.effects.iter().filter_map(item_of) {
            items.extend((items.len() < MAX_LABELS && !items.contains(&item)).then_some(item));
        }
        if items.is_empty() || !intent.placement.starts_with("provider:") {
            return Vec::new();
        }
        self.ask_for_labels(intent, items).unwrap_or_default()
    }

    fn ask_for_labels(
        &self,
        intent: &Intent,
        items: Vec<(&Resource, wit::Resource)>,
    ) -> Result<Vec<(Resource, String)>> {
        let binding =
            self.binding(&Server::new(Spec { name: intent.server.clone(), ..Spec::default() }))?;
        let provider =
            binding.provider.as_ref().filter(|_| binding.digest == intent.server_identity);
        let Some(provider) = provider else { return Ok(Vec::new()) };
        let (host, service) = (self.host()?, &provider.service);
        let credential =
            Credential::of(host.store.dir(), &intent.server, service, &intent.effects)?;
        let reads = Reads::new(service.clone(), credential, Patience::PERSONS);
        // Nothing has been cleared yet, so no file can be read.
        let imports = ReaderImports { files: Arc::new(Folders::default()), http: reads.clone() };
        let mut examination = binding.classifier.examine(&intent.tool, &intent.arguments);
        let label = |(resource, target): (&Resource, wit::Resource)| {
            let answer = examination.ask(&provider.plugin, |instance, call| {
                instance.label(imports.clone(), call, &target)
            });
            let label = reads.unless_refused(answer).ok()??;
            (!label.trim().is_empty()).then(|| (resource.clone(), label))
        };
        Ok(items.into_iter().filter_map(label).collect())
    }
}

/// An item below its account, as the resolver gave it.
fn item_of(effect: &Effect) -> Option<(&Resource, wit::Resource)> {
    let resource @ Resource::Item(item) = effect.resource.as_ref()? else { return None };
    let plain = |name: &str| name.replace("%2F", "/").replace("%25", "%");
    let (account, rest) = item.split_once('/')?;
    let (account, segments) = (Some(plain(account)), rest.split('/').map(plain).collect());
    Some((resource, wit::Resource::Item(wit::Item { account, segments })))
}
