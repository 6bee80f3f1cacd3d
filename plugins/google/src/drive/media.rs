//! Sends a file's content with its metadata: short text in one request, the rest as a resumable upload.

use std::hash::{DefaultHasher, Hash, Hasher};

use countersign_plugin::http::Request;
use countersign_plugin::{Content, Operation, Value};

/// Google documents multipart uploads only up to 5 MB. This leaves room for the parts' headers.
const MAX_MULTIPART_BYTES: usize = 4_990_000;
const JSON: &str = "application/json; charset=UTF-8";

#[derive(Clone, Copy)]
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
        match self.bytes {
            Bytes::Text(text) if text.len() + metadata.len() <= MAX_MULTIPART_BYTES => {
                self.multipart(request, &metadata, text)
            }
            Bytes::Text(_) => {
                self.resumable(request, metadata, Content::Argument("/content".into()))
            }
            // A planner cannot see a local file's size, and a resumable upload suits any.
            Bytes::Local(path) => self.resumable(request, metadata, Content::File(path.into())),
        }
    }

    fn multipart(self, request: Request, metadata: &str, text: &str) -> Operation {
        let boundary = boundary(metadata, text);
        let opening = format!(
            "--{boundary}\r\nContent-Type: {JSON}\r\n\r\n{metadata}\r\n\
             --{boundary}\r\nContent-Type: {}\r\n\r\n",
            self.mime_type
        );
        let content = Content::Argument("/content".into());
        let closing = format!("\r\n--{boundary}--\r\n");
        request
            .query("uploadType", "multipart")
            .header("content-type", format!("multipart/related; boundary={boundary}"))
            .plan(vec![Content::Bytes(opening.into()), content, Content::Bytes(closing.into())])
    }

    /// The host sends the metadata, and then the content to the address that Google answers with.
    fn resumable(self, request: Request, metadata: String, content: Content) -> Operation {
        request
            .query("uploadType", "resumable")
            .header("content-type", JSON)
            .header("x-upload-content-type", self.mime_type)
            .plan(vec![Content::Bytes(metadata.into()), content])
    }
}

/// A boundary that the text does not hold. The same call must give the same one, since the plan is
/// made again after it has been signed.
fn boundary(metadata: &str, text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (metadata, text).hash(&mut hasher);
    loop {
        let boundary = format!("countersign-{:016x}", hasher.finish());
        if !text.contains(&boundary) {
            return boundary;
        }
        hasher.write_u8(0);
    }
}
