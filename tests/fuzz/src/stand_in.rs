//! A plugin that answers from a script, in the shape in which the sandbox hands answers to the gate.

use std::sync::Arc;

use arbitrary::Arbitrary;
use countersign_consent::{Reason, Refusal, Result};

#[derive(Clone)]
pub struct Configured {
    pub plugin: Arc<Plugin>,
    pub settings: String,
}

#[derive(Clone, Copy)]
pub enum Role {
    Resolver,
    RequestCategorizer,
    Narrower,
}

pub trait PathFacts: Send + Sync {
    fn look_up(&self, path: &str, matching: wit::Matching) -> Option<wit::Facts>;
    fn list_names(&self, folder: &str) -> Option<Vec<String>>;
}

#[derive(Arbitrary, Debug)]
pub struct Plugin {
    #[arbitrary(default)]
    pub name: String,
    pub(crate) effects: Vec<wit::Effect>,
    /// The answer about an operand is picked by its size.
    pub(crate) resources: [wit::Resource; 3],
}

pub struct Instance<'a>(&'a Plugin);

impl Plugin {
    pub fn instantiate(&self) -> Result<Instance<'_>> {
        Ok(Instance(self))
    }

    pub fn has(&self, role: Role) -> bool {
        matches!(role, Role::Resolver)
    }

    pub fn failed(&self, how: &str) -> Refusal {
        Reason::PluginFailed.because(how)
    }
}

type Facts = Arc<dyn PathFacts>;

impl Instance<'_> {
    pub fn tools(&mut self, _: &str) -> Result<Vec<wit::KnownTool>> {
        Ok(vec![wit::KnownTool { name: "tool".to_owned(), ..Default::default() }])
    }

    pub fn categorize(
        &mut self,
        _: &Facts,
        _: &wit::Call,
        _: &[wit::Effect],
    ) -> Result<Vec<wit::Effect>> {
        Ok(self.0.effects.clone())
    }

    pub fn resolve(
        &mut self,
        _: &Facts,
        _: &wit::Call,
        of: &wit::Operand,
    ) -> Result<wit::Resource> {
        let size = match of {
            wit::Operand::None => 0,
            wit::Operand::Path(path) => path.len(),
            wit::Operand::Item(segments) => segments.len(),
        };
        Ok(self.0.resources[size % 3].clone())
    }

    pub fn categorize_request(&mut self, _: &Facts, _: &wit::Call) -> Result<Vec<wit::Effect>> {
        Ok(self.0.effects.clone())
    }

    pub fn narrow(&mut self, _: &Facts, _: &wit::Call, _: &[String]) -> Result<wit::Narrowing> {
        Ok(wit::Narrowing::Impossible(None))
    }

    pub fn filter(&mut self, _: &Facts, _: &wit::Call, _: &[String], _: &str) -> Result<String> {
        Err(self.0.failed("it is no narrower"))
    }

    pub fn preview(&mut self, _: &Facts, _: &wit::Call) -> Result<wit::Outline> {
        Ok(wit::Outline { extra: Vec::new() })
    }
}

/// The types of `wit/plugin.wit` that the gate's checks read.
pub mod wit {
    use arbitrary::Arbitrary;
    use countersign_consent::Json;
    use countersign_disk::paths::{self, PathContext};

    macro_rules! answers {
        ($($item:item)+) => { $(#[derive(Arbitrary, Clone, Debug, PartialEq, Eq, Hash)] $item)+ };
    }

    pub type Extra = Vec<(String, String)>;

    answers! {
        #[derive(Copy)]
        pub enum Category { Read, Create, Update, Delete, Share, Unknown }
        #[derive(Copy)]
        pub enum Extent { Itself, Subtree }
        #[derive(Copy)]
        pub enum Kind { Missing, File, Folder, Other }
        #[derive(Copy)]
        pub enum Matching { Exact, UnicodeEquivalent }
        pub enum Operand { None, Path(String), Item(Vec<String>) }
        pub enum Resource { None, Path(String), Item(Item) }
        pub struct Item { pub account: Option<String>, pub segments: Vec<String> }
        pub struct Facts { pub kind: Kind, pub real: String }
        pub enum Narrowing { Impossible(Option<String>) }
        pub struct Outline { pub extra: Extra }
        pub struct Effect {
            pub category: Category, pub operand: Operand, pub extent: Extent,
            pub each_time: Option<String>, pub extra: Extra,
        }
        #[derive(Default)]
        pub struct KnownTool {
            pub name: String, pub arguments: Vec<String>, pub categories: Vec<Category>,
            pub extra: Extra,
        }
        pub struct Call {
            pub tool: String, pub arguments: String, pub settings: String, pub extra: Extra,
        }
    }

    impl Call {
        pub fn new(tool: &str, arguments: &Json, _: &PathContext) -> Self {
            let (settings, extra) = Default::default();
            Self { tool: tool.to_owned(), arguments: arguments.text(), settings, extra }
        }
    }

    impl From<paths::Kind> for Kind {
        fn from(kind: paths::Kind) -> Self {
            match kind {
                paths::Kind::Missing => Self::Missing,
                paths::Kind::File => Self::File,
                paths::Kind::Folder => Self::Folder,
                paths::Kind::Other => Self::Other,
            }
        }
    }
}
