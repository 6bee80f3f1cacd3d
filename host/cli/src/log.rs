//! The log, on standard error: warnings as text, or JSON lines at the level in `COUNTERSIGN_LOG`.

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use countersign_mcp::Diagnostics;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

pub(crate) fn start() -> Result<()> {
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Diagnostics).with_target(false);
    // Only our own: a library's lines could hold a URL, a header or a body.
    let ours = |level| {
        tracing_subscriber::registry().with(Targets::new().with_target("countersign", level))
    };
    let wanted = std::env::var_os("COUNTERSIGN_LOG").unwrap_or_default();
    match &*wanted.to_string_lossy() {
        "" => ours(LevelFilter::WARN).with(lines.without_time()).init(),
        word => {
            let detail =
                format!("COUNTERSIGN_LOG is {}: use off, error, warn, info or debug", quoted(word));
            let level = word.parse().map_err(|_| Reason::ConfigInvalid.because(detail))?;
            ours(level).with(lines.json().flatten_event(true)).init();
        }
    }
    Ok(())
}
