//! The service's own names for a request's items, for a person who has opened it.
//!
//! They are asked for only then. If they were fetched when the call arrives, an agent could make the
//! host contact the service without anybody's consent.

use countersign_components::wit;
use countersign_consent::Result;
use countersign_consent::effect::Resource;
use countersign_consent::intent::Intent;
use countersign_providers::ProviderCall;

use crate::gate::Gate;
use crate::server::{Server, Spec};

const MAX_LABELS: usize = 8;

impl Gate {
    /// Whatever cannot be had quickly is left out.
    pub fn labels(&self, intent: &Intent) -> Vec<(Resource, String)> {
        let mut items: Vec<&Resource> = Vec::new();
        for resource in intent.effects.iter().filter_map(|effect| effect.resource.as_ref()) {
            let is_below_an_account = resource.item_names().count() > 1;
            if is_below_an_account && items.len() < MAX_LABELS && !items.contains(&resource) {
                items.push(resource);
            }
        }
        if items.is_empty() || !intent.placement.starts_with("provider:") {
            return Vec::new();
        }
        self.ask_for_labels(intent, &items).unwrap_or_default()
    }

    fn ask_for_labels(
        &self,
        intent: &Intent,
        items: &[&Resource],
    ) -> Result<Vec<(Resource, String)>> {
        let binding =
            self.binding(&Server::new(Spec { name: intent.server.clone(), ..Spec::default() }))?;
        let Some((provider, _)) =
            binding.provider.as_ref().filter(|_| binding.digest == intent.server_identity)
        else {
            return Ok(Vec::new());
        };
        let host = self.host()?;
        let call = ProviderCall {
            state: &host.state,
            server: &intent.server,
            paths: binding.classifier.paths(),
            tool: &intent.tool,
            arguments: &intent.arguments,
            effects: &intent.effects,
            restricted: None,
        };
        let as_resolved = |item: &&Resource| {
            let mut names = item.item_names();
            wit::Resource::Item(wit::Item { account: names.next(), segments: names.collect() })
        };
        let labels = provider.labels(&call, &items.iter().map(as_resolved).collect::<Vec<_>>())?;
        Ok(items
            .iter()
            .zip(labels)
            .filter_map(|(item, label)| Some(((*item).clone(), label?)))
            .collect())
    }
}
