//! The policies that a scenario names or holds.

use std::collections::BTreeMap;

use countersign_consent::text::quoted;
use countersign_consent::{Refusal, Result};
use countersign_disk::text_file;
use countersign_policy::Preset;
use toml::Spanned;

use crate::scenario::{Scenario, suggestion};

/// The file that holds a scenario's own `policy`. Reports name the scenario in its place.
pub(crate) const INLINE_FILE: &str = "scenario-policy.cedar";

/// Cedar text by file name, with `inline` as the scenario's `policy`.
pub(crate) fn files(
    scenario: &Scenario,
    inline: Option<&Spanned<String>>,
) -> Result<BTreeMap<String, String>> {
    let mut files = match &scenario.file.policies {
        None => Preset::Strict.files(),
        Some(given) => {
            let mut files = BTreeMap::new();
            for source in &given.get_ref().0 {
                let found = read(scenario, source).map_err(|why| scenario.mistake(given, why))?;
                for (name, text) in found {
                    if files.insert(name.clone(), scenario.folders.to_real(&text)).is_some() {
                        let why = format!("two of the policies are named {}", quoted(&name));
                        return Err(scenario.mistake(given, why));
                    }
                }
            }
            files
        }
    };
    if let Some(inline) = inline {
        // Blank lines give each rule the line that it has in the scenario.
        let above = "\n".repeat(scenario.first_line_of(inline) - 1);
        files.insert(INLINE_FILE.to_owned(), above + inline.get_ref());
    }
    Ok(files)
}

/// A folder with policies in it is preferred to a preset of the same name, as in `policy test`.
fn read(scenario: &Scenario, source: &str) -> Result<BTreeMap<String, String>, String> {
    let (path, detail) = (scenario.beside(source), |refusal: Refusal| refusal.detail);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if path.is_file() && text_file::is_listed(&name, "cedar") {
        return Ok([(name, text_file::read(&path).map_err(detail)?)].into());
    }
    let in_folder = path.is_dir().then(|| text_file::read_policies(&path));
    let in_folder = in_folder.transpose().map_err(detail)?.filter(|files| !files.is_empty());
    in_folder.or(source.parse().ok().map(Preset::files)).ok_or_else(|| {
        let near = suggestion(source, Preset::ALL.iter().map(|preset| preset.word()));
        format!("{} is not a preset, a `.cedar` file or a folder of them{near}", quoted(source))
    })
}
