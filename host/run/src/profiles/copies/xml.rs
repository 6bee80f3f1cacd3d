//! Copying an XML file whose settings are nested elements, as Maven's are.

use roxmltree::{Document, Node};

use crate::profiles::format::CopyRule;
use crate::profiles::pattern::any_matches;
use crate::profiles::scrub;

/// Attributes and comments are left out. `keep` applies to the root's children.
pub(super) fn copy(rule: &CopyRule, text: &str) -> Result<String, String> {
    let document = Document::parse(text)
        .map_err(|error| format!("it is not valid XML at line {}", error.pos().row))?;
    let root = document.root_element();
    let is_kept =
        |node: &Node| rule.keep.is_empty() || any_matches(&rule.keep, node.tag_name().name());
    let children: String =
        root.children().filter(is_kept).filter_map(|node| element(rule, node)).collect();
    Ok(format!("<{0}>\n{children}</{0}>\n", root.tag_name().name()))
}

fn element(rule: &CopyRule, node: Node) -> Option<String> {
    let name = node.tag_name().name();
    if !node.is_element() || any_matches(&rule.remove, name) {
        return None;
    }
    let content = if node.children().any(|child| child.is_element()) {
        node.children().filter_map(|child| element(rule, child)).collect()
    } else {
        let text = scrub::value(name, node.text().unwrap_or_default())?;
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    };
    Some(format!("<{name}>{content}</{name}>\n"))
}
