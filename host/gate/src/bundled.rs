//! What the binary carries: the bundled plugins, and the policy presets with their schema.

use std::collections::BTreeMap;

/// Each component, by name.
pub static PLUGINS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

pub(crate) const SCHEMA: &str = include_str!("../policies/schema.cedarschema");

pub fn plugin(name: &str) -> Option<&'static [u8]> {
    PLUGINS.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

countersign_consent::words! {
    Preset {
        Strict = "strict",
        ReadsPass = "reads-pass",
        ReadOnly = "read-only",
    }
}

impl Preset {
    /// Cedar text, by file name.
    pub fn files(self) -> BTreeMap<String, String> {
        let rules = match self {
            Self::Strict => include_str!("../policies/presets/strict.cedar"),
            Self::ReadsPass => include_str!("../policies/presets/reads-pass.cedar"),
            Self::ReadOnly => include_str!("../policies/presets/read-only.cedar"),
        };
        let protected = include_str!("../policies/presets/protected.cedar");
        BTreeMap::from([
            (format!("{self}.cedar"), rules.to_owned()),
            ("protected.cedar".to_owned(), protected.to_owned()),
        ])
    }
}
