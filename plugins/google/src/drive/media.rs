//! A file's content, sent in one `multipart/related` request with its metadata.

use std::hash::{DefaultHasher, Hash, Hasher};

use countersign_plugin::http::Request;
use countersign_plugin::{Content, Operation, Value};

#[derive(Clone, Copy, Hash)]
pub(crate) enum Bytes<'a> {
    /// The argument `content`.
    Text(&'a str),
    /// A local path as the agent typed it.
    Local(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct Media<'a> {
    pub(super) mime_type: &'a str,
    pub(super) bytes: Bytes<'a>,
}

impl Media<'_> {
    pub(super) fn attach(self, request: Request, metadata: &Value) -> Operation {
        let metadata = metadata.to_string();
        let boundary = self.boundary(&metadata);
        let opening = format!(
            "--{boundary}\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n{metadata}\r\n\
             --{boundary}\r\nContent-Type: {}\r\n\r\n",
            self.mime_type
        );
        let content = match self.bytes {
            Bytes::Text(_) => Content::Argument("/content".into()),
            Bytes::Local(path) => Content::File(path.into()),
        };
        let closing = format!("\r\n--{boundary}--\r\n");
        request
            .query("uploadType", "multipart")
            .header("content-type", format!("multipart/related; boundary={boundary}"))
            .plan(vec![Content::Bytes(opening.into()), content, Content::Bytes(closing.into())])
    }

    /// The same for the same call, since a plan is signed, and never a part of the call's text.
    /// A planner cannot see into a local file. One that was made to hold the boundary could only cut
    /// its own content short: the metadata has been given by then.
    fn boundary(self, metadata: &str) -> String {
        let mut hasher = DefaultHasher::new();
        (metadata, self.bytes).hash(&mut hasher);
        loop {
            let boundary = format!("countersign-{:016x}", hasher.finish());
            if !matches!(self.bytes, Bytes::Text(text) if text.contains(&boundary)) {
                return boundary;
            }
            hasher.write_u8(0);
        }
    }
}
