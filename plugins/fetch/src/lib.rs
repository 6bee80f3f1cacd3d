//! Guards PyPI's `mcp-server-fetch`. Its tool and its prompt are both called `fetch`, and both contact a site.

use countersign_plugin::{Call, Categorizer, Effect, Failure, KnownTool, Object, Outline};
use countersign_plugin::{RequestCategorizer, Resolver, Result, export};
use url_target::{Destination, destination};

const NAME: &str = "fetch";

struct Fetch;

export!(Fetch: Categorizer, RequestCategorizer, Resolver);

impl Categorizer for Fetch {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![KnownTool::new(NAME, ["url", "max_length", "start_index", "raw"], []).connects()])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        connect(call.arguments())
    }
}

impl RequestCategorizer for Fetch {
    /// The server has one prompt, so any request for a prompt is taken to be for that one.
    fn categorize_request(call: &Call) -> Result<Vec<Effect>> {
        match call.tool.as_str() {
            "prompts/get" => connect(call.arguments().required("arguments")?),
            _ => Ok(Vec::new()),
        }
    }
}

impl Resolver for Fetch {
    fn preview(call: &Call) -> Result<Outline> {
        let url: &str = call.arguments().required("url")?;
        let outline = Outline::new("Fetch a web page, following any redirects");
        Ok(outline.field("URL", url))
    }
}

fn connect(arguments: Object) -> Result<Vec<Effect>> {
    let url: &str = arguments.required("url")?;
    match destination(url)? {
        Destination::Site(host, port) if is_spelled_plainly(url, &host) => {
            Ok(vec![Effect::connect(&host, port)])
        }
        _ => Err(Failure::invalid(format!(
            "the URL `{url}` must start with http:// or https://, and then its host in the usual form"
        ))),
    }
}

/// The tool reads a URL as a browser does, but the prompt hands it straight to httpx, which leaves `%61` or
/// `0x7f.1` to the system's resolver. Both contact the same host if the text has it just as a browser
/// would write it.
fn is_spelled_plainly(url: &str, host: &str) -> bool {
    let url = url.to_ascii_lowercase();
    let Some(rest) = url.strip_prefix("https://").or(url.strip_prefix("http://")) else {
        return false;
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let after_user = authority.split_once('@').map_or(authority, |(_, after)| after);
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    after_user
        .strip_prefix(host)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix(':').is_some_and(is_port))
}
