//! Copying git's global settings. git itself lists them, so that the files that they include for this
//! project count too.

use countersign_consent::Result;
use countersign_disk::git::Config;

use crate::profiles::format::CopyRule;
use crate::profiles::locations::Locations;
use crate::profiles::pattern::any_matches;
use crate::profiles::scrub;

pub(super) fn copy(
    locations: &Locations,
    rule: &CopyRule,
    named_files: &mut Vec<String>,
) -> Result<String> {
    let mut copy = String::new();
    let config = Config::read(locations.request.project, Some(locations.request.home))?;
    for (key, value) in config.global() {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let is_kept = rule.keep.is_empty() || any_matches(&rule.keep, key);
        if !is_kept || any_matches(&rule.remove, key) {
            continue;
        }
        let header = match section.split_once('.') {
            Some((section, part)) => {
                scrub::value("", part).map(|part| format!("{section} {}", quote(&part)))
            }
            None => Some(section.to_owned()),
        };
        let value = if any_matches(&rule.verbatim, key) {
            Some(value.to_owned())
        } else {
            scrub::value(name, value)
        };
        let (Some(header), Some(value)) = (header, value) else { continue };
        copy += &format!("[{header}]\n\t{name} = {}\n", quote(&value));
        if any_matches(&rule.names_files, key) {
            named_files.push(value);
        }
    }
    Ok(copy)
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
