//! The effects of fetching URLs and of reading resources.

use countersign_plugin::{Call, Effect, Operand, Result};
use url_target::{Destination, destination, file_path, is_file};

use crate::locate::Spelling;

pub(crate) fn fetch(
    call: &Call,
    spelling: Spelling,
    urls: &[impl AsRef<str>],
) -> Result<Vec<Effect>> {
    let effect = |url: &str| {
        Ok(match destination(url)? {
            Destination::Site(host, port) => Effect::connect(&host, port),
            Destination::File(path) => Effect::read(spelling.locate(call, &path)?.operand()),
            Destination::Other => Effect::unknown(Operand::None),
        })
    };
    urls.iter().map(|url| effect(url.as_ref())).collect()
}

/// A `file:` resource is its file. Any other is an item under its server's name.
pub(crate) fn resource(call: &Call, spelling: Spelling) -> Result<Effect> {
    let uri: &str = call.arguments().required("uri")?;
    // Gemini CLI takes the server's name in front of the URI, as `SERVER:URI`.
    let unqualified = uri.split_once(':').map_or("", |(_, rest)| rest);
    if let Some(file) = [uri, unqualified].into_iter().find(|uri| is_file(uri)) {
        return Ok(Effect::read(spelling.locate(call, &file_path(file)?)?.operand()));
    }
    let server = call.arguments().optional("server")?.unwrap_or("");
    let segments = ["resources", server, uri].into_iter().filter(|name| !name.is_empty());
    Ok(Effect::read(Operand::item(segments)))
}
