//! An agent's client, which carries out its own tools' calls and only asks the gate's opinion.

use std::sync::Arc;

use countersign_consent::effect::{Category, DEFAULT_ACCOUNT, Effect, Resource};
use countersign_consent::session_history::web_search;
use countersign_consent::{Json, Result};
use countersign_disk::paths;

use crate::catalog::Catalog;
use crate::classify::Classifier;

/// The name of the server and of the plugin that judge every client's shell commands.
pub const SHELL: &str = "shell";

/// Whether this is a bundled plugin for tools that a client runs by itself. A hook's server has the same name.
pub fn is_client_plugin(name: &str) -> bool {
    [SHELL, "claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "vscode"]
        .contains(&name)
}

/// The item that a plugin names for a call that touches nothing but the conversation.
const CONVERSATION: &str = "conversation";

/// The item that stands for whatever a run's sandbox and proxy judge by themselves.
const SANDBOX: &str = "sandbox";

/// Whether a path names the same file inside a run's sandbox as outside it.
pub type IsShared = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct ClientTraits {
    /// Whether the client runs a call with other arguments if its hook gives some.
    pub takes_new_arguments: bool,
    pub own_folders: Vec<OwnFolder>,
    /// Set if the client is inside a run.
    pub is_shared: Option<IsShared>,
}

/// Where a client keeps its memory, plans, skills or saved output.
#[derive(Clone, Debug)]
pub struct OwnFolder {
    /// A real path.
    pub path: String,
    /// Whether the agent writes there too in the ordinary course of its work.
    pub is_written: bool,
}

/// What the client is told about a call that it may carry out.
#[derive(Debug)]
pub struct Release {
    /// The arguments to use in place of the agent's, which leave restricted files out.
    pub narrowed: Option<Narrowed>,
    /// Whether a person has signed for the call in a way that spares them the client's own prompt.
    pub replaces_client_prompt: bool,
}

#[derive(Debug)]
pub struct Narrowed {
    pub arguments: Json,
    /// Tells the agent what was left out.
    pub note: String,
}

impl ClientTraits {
    /// Whether the effect stays within the client's own affairs, so that nobody is asked about it.
    pub(crate) fn is_housekeeping(&self, effect: &Effect) -> bool {
        let holds = |path: &str, folder: &OwnFolder| {
            (folder.is_written || effect.category == Category::Read)
                && paths::is_within(path, &folder.path)
        };
        let is_own = match &effect.resource {
            Some(Resource::Path(path)) => self.own_folders.iter().any(|it| holds(path, it)),
            Some(item) if *item == sandbox() || *item == web_search() => self.is_shared.is_some(),
            Some(item) => *item == own_item(CONVERSATION),
            None => false,
        };
        is_own && effect.category.is_on_data() && effect.each_time.is_none()
    }
}

pub(crate) fn sandbox() -> Resource {
    own_item(SANDBOX)
}

fn own_item(name: &str) -> Resource {
    Resource::item(DEFAULT_ACCOUNT, &[name.to_owned()])
}

/// A client does not say what its tools are, so a grant pins the names that its plugin knows.
pub(crate) fn catalog(classifier: &Classifier) -> Result<Catalog> {
    let definition = |name: &str| Json::Object(vec![("name".to_owned(), name.into())]);
    let known = classifier.known_tools().iter().map(|tool| definition(&tool.name));
    Catalog::new(String::new(), known.collect())
}
