//! Telling the person where a provider's requests will go. That follows from its component and its
//! settings, so a diff of those does not show it.

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_gate::Binding;

pub(super) fn if_changed(binding: &Binding, old: &Snapshot, new: &Snapshot) -> Vec<String> {
    let name = &binding.identity.name;
    let is_same = old.servers.get(name) == new.servers.get(name)
        && binding.identity.plugins.iter().all(|(plugin, pin)| old.pin(plugin) == Some(*pin));
    let Some(service) = binding.service().filter(|_| !is_same) else { return Vec::new() };
    let connect = service.sign_in.as_ref().filter(|_| !old.servers.contains_key(name));
    let connect = connect.map(|_| format!("needs an account: `countersign account add {name}`."));
    let sentences = service.sentences().into_iter().chain(connect);
    sentences.map(|rest| format!("Server {} {rest}", quoted(name))).collect()
}
