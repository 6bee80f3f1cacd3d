//! The policies that `init` can start from.

use std::collections::BTreeMap;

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
        BTreeMap::from([(format!("{self}.cedar"), rules.to_owned())])
    }
}
