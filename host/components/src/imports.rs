//! The few imports that a plugin may have. Each traps unless the current question lends it.

use std::sync::Arc;

use countersign_disk::paths;
use wasmtime::{Result, bail};

use crate::bindings::countersign::plugin::{
    file_read, folder_names, http_read, http_types, path_facts, types,
};
use crate::limits::{Budget, MAX_CONTENT_BYTES};
use crate::wit::{Entry, Facts, Matching, Request, Response};

/// Lent to categorizers and resolvers.
pub trait PathFacts: Send + Sync {
    fn look_up(&self, path: &str, matching: Matching) -> Option<Facts>;
    fn list_names(&self, folder: &str) -> Option<Vec<String>>;
}

pub trait FileRead: Send + Sync {
    fn read(&self, path: &str, offset: u64, length: u32) -> Result<Vec<u8>, String>;
    fn list_folder(&self, path: &str) -> Result<Vec<Entry>, String>;
}

pub trait HttpRead: Send + Sync {
    fn send(&self, request: Request, body: Vec<u8>) -> Result<Response, String>;
}

/// Lent to readers.
#[derive(Clone)]
pub struct ReaderImports {
    pub files: Arc<dyn FileRead>,
    pub http: Arc<dyn HttpRead>,
}

pub(crate) enum Lent {
    Nothing,
    Facts(Arc<dyn PathFacts>),
    Reads(ReaderImports),
    /// A preparer may read from its service, and no local file.
    Http(Arc<dyn HttpRead>),
}

pub(crate) struct State {
    pub(crate) lent: Lent,
    pub(crate) budget: Budget,
    /// How much of the fixed random stream has been drawn.
    pub(crate) draws: u64,
}

impl State {
    fn reads(&self, import: &str) -> Result<&ReaderImports> {
        let Lent::Reads(imports) = &self.lent else {
            bail!("it called `{import}`, which only a reader may do, and only while reading");
        };
        Ok(imports)
    }
}

impl types::Host for State {}

impl http_types::Host for State {}

impl path_facts::Host for State {
    fn look_up(&mut self, path: String, matching: Matching) -> Result<Option<Facts>> {
        let Lent::Facts(facts) = &self.lent else {
            bail!("it called `path-facts`, which it may do only while categorizing or resolving");
        };
        Ok(facts.look_up(&path, matching))
    }
}

impl folder_names::Host for State {
    fn list_names(&mut self, path: String) -> Result<Option<Vec<String>>> {
        let Lent::Facts(facts) = &self.lent else {
            bail!("it called `folder-names`, which it may do only while categorizing or resolving");
        };
        Ok(facts.list_names(&path))
    }
}

impl file_read::Host for State {
    fn read(&mut self, path: String, offset: u64, length: u32) -> Result<Result<Vec<u8>, String>> {
        let files = self.reads("file-read")?.files.clone();
        if length as usize > MAX_CONTENT_BYTES {
            return Ok(Err(format!(
                "one read may ask for {} MiB at most",
                MAX_CONTENT_BYTES >> 20
            )));
        }
        self.budget.read_files(|| files.read(&path, offset, length))
    }

    fn list_folder(&mut self, path: String) -> Result<Result<Vec<Entry>, String>> {
        let files = self.reads("file-read")?.files.clone();
        self.budget.read_files(|| files.list_folder(&path))
    }
}

impl http_read::Host for State {
    fn send(&mut self, request: Request, body: Vec<u8>) -> Result<Result<Response, String>> {
        let http = match &self.lent {
            Lent::Http(http) => http.clone(),
            _ => self.reads("http-read")?.http.clone(),
        };
        Ok(self.budget.excuse(|| http.send(request, body)))
    }
}

impl From<paths::Kind> for path_facts::Kind {
    fn from(kind: paths::Kind) -> Self {
        match kind {
            paths::Kind::Missing => Self::Missing,
            paths::Kind::File => Self::File,
            paths::Kind::Folder => Self::Folder,
            paths::Kind::Other => Self::Other,
        }
    }
}
