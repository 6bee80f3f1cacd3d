//! The service's own names for a request's items, for a person who has opened it.
//!
//! They are asked for only then. If they were fetched when the call arrives, an agent could make the
//! host contact the service without anybody's consent.

use countersign_components::wit;
use countersign_consent::Result;
use countersign_consent::effect::{Effect, Resource};
use countersign_consent::intent::Intent;

use crate::Gate;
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
        let host = self.host()?;
        let provider_call =
            binding.provider_call(&host.store, &intent.tool, &intent.arguments, &intent.effects);
        let (resources, targets): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        let labels = resources.into_iter().zip(provider.labels(&provider_call, &targets)?);
        Ok(labels.filter_map(|(resource, label)| Some((resource.clone(), label?))).collect())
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
