//! Whether the CSS in a `style` argument could make the browser load something.

use countersign_plugin::Value;

/// Many functions besides `url` load what they name, such as `image-set`, so the harmless ones are listed.
const HARMLESS_FUNCTIONS: [&str; 5] = ["calc", "hsl", "hsla", "rgb", "rgba"];

pub(crate) fn may_load(style: &Value) -> bool {
    match style {
        Value::String(css) => !is_plain(css),
        Value::Object(parts) => parts.values().any(may_load),
        Value::Array(parts) => parts.iter().any(may_load),
        _ => false,
    }
}

/// Plain CSS has no escapes, strings, at-rules or markup.
fn is_plain(css: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let is_harmless = |(bracket, _): (usize, &str)| {
        let name = css[..bracket].rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        HARMLESS_FUNCTIONS.iter().any(|harmless| harmless.eq_ignore_ascii_case(name))
    };
    css.chars().all(|c| is_in_name(c) || " \n:;,.#%+/!()".contains(c))
        && css.match_indices('(').all(is_harmless)
}
