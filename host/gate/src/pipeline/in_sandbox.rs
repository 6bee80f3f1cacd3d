//! Describing a client's own call inside a run, where the kernel judges files and the proxy judges sites.
//!
//! To ask about those here as well would ask twice. What is left for the gate is sharing, and the rules
//! about commands.

use countersign_components::extra::EffectExtra;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::session_history::web_search;
use countersign_disk::paths::{self, FileSystem};

use crate::classify::Declared;
use crate::client::{self, IsShared};

/// The command that stands for a script which could not be worked out.
const ANY_SCRIPT: &str = "sh";

pub(super) fn leave_to_sandbox(
    effect: Declared,
    is_shell: bool,
    is_shared: &IsShared,
    files: &dyn FileSystem,
) -> Declared {
    // At a path that is not shared, the host would see another file than the agent does.
    let sees_same_file = |path: &str| {
        is_shared(path) && paths::real(files, path).is_ok_and(|facts| is_shared(&facts.real))
    };
    let (category, resource) = match (effect.category, &effect.resource) {
        (Category::Share, _) => return effect,
        (_, Some(Resource::Path(path))) if !is_shell && sees_same_file(path) => return effect,
        // The model service does the searching, so the proxy would never tell the session's history of it.
        (Category::Read, Some(item)) if *item == web_search() => (Category::Read, web_search()),
        (Category::Execute, Some(command)) => (Category::Execute, command.clone()),
        (Category::Unknown, _) if is_shell => {
            (Category::Execute, Resource::Command(ANY_SCRIPT.to_owned()))
        }
        // No waiver covers `unknown`, and `connect` needs a site, so each is logged as its nearest category.
        (Category::Unknown, _) => (Category::Update, client::sandbox()),
        (Category::Connect, _) => (Category::Read, client::sandbox()),
        (category, _) => (category, client::sandbox()),
    };
    // The first plugin's reasons to ask are about what the sandbox prevents. A stacked one is policy.
    let each_time = effect.each_time.filter(|_| effect.is_stacked);
    let EffectExtra { commands, facts, .. } = effect.extra;
    let extra = EffectExtra { commands, facts, ..EffectExtra::default() };
    Declared { each_time, extra, ..Declared::new(category, Some(resource)) }
}
