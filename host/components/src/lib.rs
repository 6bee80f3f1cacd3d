//! Runs plugins, which start with nothing.
//!
//! [`Runtime::load`] refuses a component that imports more than its roles allow. Each
//! [`Instance`] is fresh and bounded in time, memory and reply size. An import works only during a
//! question of the role that it belongs to, because only that question lends it something to use.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod bundled;
mod cache;
pub mod extra;
mod file;
mod imports;
mod instance;
mod limits;
mod plugin;
mod spare;
pub mod table;
mod table_lines;
mod wasi;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use countersign_consent::{Reason, Result};
use wasmtime::{Config, Engine};

pub use cache::user_cache;
pub use file::{names_a_component, read_component};
pub use imports::{FileRead, HttpRead, PathFacts, ReaderImports};
pub use instance::Instance;
pub use limits::MAX_COMPONENT_BYTES;
pub use plugin::{Configured, Plugin, Role, WIT_VERSION};

/// The types of the plugin interface.
pub mod wit {
    pub use crate::bindings::countersign::plugin::file_read::Entry;
    pub use crate::bindings::countersign::plugin::http_types::{Method, Request, Response};
    pub use crate::bindings::countersign::plugin::path_facts::{Facts, Kind, Matching};
    pub use crate::bindings::countersign::plugin::types::{
        Call, Category, Content, Effect, Extent, Extra, Failure, Item, Operand, Resource,
    };
    pub use crate::bindings::exports::countersign::plugin::categorizer::KnownTool;
    pub use crate::bindings::exports::countersign::plugin::narrower::Narrowing;
    pub use crate::bindings::exports::countersign::plugin::planner::Operation;
    pub use crate::bindings::exports::countersign::plugin::preparer::{Preparation, RemoteChange};
    pub use crate::bindings::exports::countersign::plugin::provider::{Declaration, Route, SignIn};
    pub use crate::bindings::exports::countersign::plugin::reader::Source;
    pub use crate::bindings::exports::countersign::plugin::resolver::{Change, Field, Outline};
    pub use crate::bindings::exports::countersign::plugin::sequence_planner::{BodyPart, Step};
}

mod bindings {
    wasmtime::component::bindgen!({
        world: "all-roles",
        imports: { default: trappable },
        additional_derives: [PartialEq, Eq, Hash],
    });
}

pub struct Runtime {
    engine: Engine,
    ticker: Arc<limits::Ticker>,
    cache: Option<PathBuf>,
}

/// One for the process, however many hosts it runs.
static ENGINE: LazyLock<wasmtime::Result<(Engine, Arc<limits::Ticker>)>> = LazyLock::new(|| {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_backtrace_max_frames(None)
        // The same answer on every machine.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        // The default reserves 4 GiB for each memory, which is all that some hosts may have.
        .memory_reservation(16 << 20)
        .memory_reservation_for_growth(64 << 20)
        .memory_guard_size(64 << 10);
    let engine = Engine::new(&config)?;
    let ticker = limits::Ticker::start(&engine)?;
    Ok((engine, ticker))
});

impl Runtime {
    /// `cache` is a folder for compiled code, which only its owner may be able to write.
    pub fn new(cache: Option<PathBuf>) -> Result<Self> {
        let unavailable =
            |error| Reason::PluginFailed.because(format!("the sandbox cannot start: {error}"));
        let (engine, ticker) = ENGINE.as_ref().map_err(unavailable)?.clone();
        Ok(Self { engine, ticker, cache })
    }
}
