//! What policy was told of a call besides its effects. The log keeps it so that the call can be judged
//! again under another policy.

use std::ops::Not;

use countersign_consent::effect::Shows;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDetails {
    /// Whether the call is carried out inside a run's sandbox.
    #[serde(skip_serializing_if = "Not::not")]
    pub confined: bool,
    /// In the order of the call's effects. It may stop early, if there is nothing to say of the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<EffectDetails>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct EffectDetails {
    /// Whether it is signed each time under any rules, as when its plugin says so.
    #[serde(skip_serializing_if = "Not::not")]
    pub each_time: bool,
    /// Whether it deletes what cannot be brought back.
    #[serde(skip_serializing_if = "Not::not")]
    pub permanent: bool,
    /// Whether it is on a folder itself, as a listing is.
    #[serde(skip_serializing_if = "Not::not")]
    pub folder: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub by_git: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shows: Option<Shows>,
    /// The path as the call spells it, where a link makes that differ from the real one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    /// The names of the commands that the effect describes, such as `git push`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
}
