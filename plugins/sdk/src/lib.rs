//! Write Countersign plugins in Rust.
//!
//! Implement a trait for each role that the plugin plays, and name them in [`export!`]:
//!
//! ```
//! use countersign_plugin::{Call, Categorizer, Category, Effect, KnownTool, Object};
//! use countersign_plugin::{Operand, Result};
//!
//! struct Notes;
//!
//! impl Categorizer for Notes {
//!     fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
//!         Ok(vec![KnownTool::new("erase_note", ["id"], [Category::Delete])])
//!     }
//!
//!     fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
//!         let id: &str = call.arguments().required("id")?;
//!         Ok(vec![Effect::delete(Operand::item(["notes", id])).each_time("there is no bin")])
//!     }
//! }
//!
//! countersign_plugin::export!(Notes: Categorizer);
//! # fn main() {}
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-unknown-unknown`. The component imports only the host
//! functions that its code calls. Those functions ([`path::look_up`], [`file`](mod@file) and
//! [`http`]) exist only inside the host, and panic in a native test.

#[doc(hidden)]
pub mod bindings;
mod builders;
mod call;
mod extra;
pub mod http;
pub mod path;

pub use bindings::categorizer::exports::countersign::plugin::categorizer::KnownTool;
pub use bindings::imports::countersign::plugin::types::{
    Category, Content, Effect, Extent, Failure, Item, Operand, Resource,
};
pub use bindings::narrower::exports::countersign::plugin::narrower::Narrowing;
pub use bindings::planner::exports::countersign::plugin::planner::{
    HttpPlan, MovePlan, Operation, WritePlan,
};
pub use bindings::preparer::exports::countersign::plugin::preparer::{Preparation, RemoteChange};
pub use bindings::provider::exports::countersign::plugin::provider::{
    Declaration, Oauth, Route, SignIn, Token,
};
pub use bindings::reader::exports::countersign::plugin::reader::Source;
pub use bindings::resolver::exports::countersign::plugin::resolver::{Change, Field, Outline};
pub use bindings::sequence_planner::exports::countersign::plugin::sequence_planner::{
    BodyPart, Step,
};
pub use builders::ToolResult;
pub use call::{Call, FromJson, Object};
pub use extra::{Branches, Git, NOT_KNOWN, RouteOptions};
pub use serde_json::{self, Value};

/// An answer, or the reason why there is none.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Reading local files within the effects that were allowed. For a [`Reader`] only.
pub mod file {
    pub use crate::bindings::imports::countersign::plugin::file_read::{Entry, list_folder, read};
}

/// Says what kinds of effect a call has, and on which operands.
pub trait Categorizer {
    /// The tools that are understood under these settings. The host marks a call of any other
    /// tool, or with any other argument, `unknown`. Fail with [`Failure::invalid`] if the settings
    /// are wrong.
    fn tools(settings: Object) -> Result<Vec<KnownTool>>;

    /// Everything that the call would do.
    ///
    /// A server's first categorizer is asked only about the tools that it knows, and `earlier` is
    /// empty. One that is stacked on it is asked about every call and sees the effects so far, with
    /// resolved operands. Its answer is added to those.
    fn categorize(call: &Call, earlier: &[Effect]) -> Result<Vec<Effect>>;
}

/// Says which resource an operand is, and what a person should see first.
pub trait Resolver {
    /// The resource that the server would act on. The operand may come from any categorizer, and
    /// resolving an answer again must give the same answer.
    ///
    /// By default a path goes through [`path::absolute`] and an item stays as it is.
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        Resource::from_operand(operand, |typed| path::absolute(call, typed))
    }

    /// What to show beside the effects and raw arguments when a person has to decide.
    fn preview(_call: &Call) -> Result<Outline> {
        Ok(Outline::new(""))
    }
}

/// Says what a request other than a tool call would do.
pub trait RequestCategorizer {
    /// The call's `tool` is `resources/read`, `resources/subscribe`, `prompts/get` or
    /// `completion/complete`, and its arguments are the request's parameters. An empty answer means
    /// that the request is not understood.
    fn categorize_request(call: &Call) -> Result<Vec<Effect>>;
}

/// Keeps a search, listing or diff away from the files that it may not show.
pub trait Narrower {
    /// How these files, and these folders with all that they hold, can be left out of the call.
    fn narrow(call: &Call, restricted: &[String]) -> Result<Narrowing>;

    /// After [`Narrowing::Filter`]: one text block of the result, without the restricted files. Fail
    /// unless all of them are surely gone.
    fn filter(_call: &Call, _restricted: &[String], _text: &str) -> Result<String> {
        Err(Failure::failed("this plugin filters no results"))
    }
}

/// Carries out a provider's reads, after they are allowed.
pub trait Reader {
    /// Which account and source this call would read.
    fn observe(call: &Call) -> Result<Source>;

    /// The result of a call whose effects are all reads.
    fn read(call: &Call) -> Result<ToolResult>;

    /// The service's name for one of the call's resources, such as a file's title for its id.
    fn label(_call: &Call, _target: Resource) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Describes a provider's writes. It may call no host function.
pub trait Planner {
    /// The one request or file operation that would carry out this call.
    fn plan(call: &Call) -> Result<Operation>;
}

/// Reads what a provider's write needs to know first. Its planner gets that as [`Call::prepared`].
pub trait Preparer {
    /// Asked only about a write that also has a read effect on an item, and may use [`http`] for that
    /// read. It is asked again after a person has approved, and must answer the same unless the
    /// service's data has changed.
    fn prepare(call: &Call) -> Result<Preparation>;
}

/// Describes a write that takes a short, fixed list of requests. It may call no host function.
pub trait SequencePlanner {
    /// The requests in order, 8 at most. An empty answer leaves the call to the [`Planner`].
    fn plan_sequence(call: &Call) -> Result<Vec<Step>>;
}

/// Declares a provider's tools and what it needs the person to trust. A provider is also a
/// [`Categorizer`], a [`Resolver`] and a [`Reader`], and a [`Planner`] or a [`SequencePlanner`].
pub trait Provider {
    /// The declaration under these settings. It may call no host function.
    fn declare(settings: Object) -> Result<Declaration>;
}

/// Exports a type's roles from the component: `export!(Notes: Categorizer, Resolver);`
///
/// Each role is named by its trait, such as [`Categorizer`], [`Resolver`] or [`Narrower`].
/// Use the macro more than once to have different types play different roles.
#[macro_export]
macro_rules! export {
    ($plugin:ident: $($role:ident),+ $(,)?) => {
        $($crate::export!(@$role $plugin);)+
    };
    (@Categorizer $plugin:ident) => { $crate::bindings::categorizer::export_categorizer!($plugin); };
    (@Resolver $plugin:ident) => { $crate::bindings::resolver::export_resolver!($plugin); };
    (@Reader $plugin:ident) => { $crate::bindings::reader::export_reader!($plugin); };
    (@Planner $plugin:ident) => { $crate::bindings::planner::export_planner!($plugin); };
    (@Provider $plugin:ident) => { $crate::bindings::provider::export_provider!($plugin); };
    (@RequestCategorizer $plugin:ident) => {
        $crate::bindings::request_categorizer::export_request_categorizer!($plugin);
    };
    (@Narrower $plugin:ident) => { $crate::bindings::narrower::export_narrower!($plugin); };
    (@Preparer $plugin:ident) => { $crate::bindings::preparer::export_preparer!($plugin); };
    (@SequencePlanner $plugin:ident) => {
        $crate::bindings::sequence_planner::export_sequence_planner!($plugin);
    };
    (@$other:ident $plugin:ident) => {
        compile_error!(concat!(
            "`", stringify!($other), "` is not a role; ",
            "the roles are Categorizer, RequestCategorizer, Resolver, Narrower, Reader, Preparer, ",
            "Planner, SequencePlanner and Provider",
        ));
    };
}
