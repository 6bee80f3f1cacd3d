//! Turning what a person types into a filter.

use std::time::UNIX_EPOCH;

use countersign_consent::effect::Resource;
use countersign_consent::text::quoted;
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result};
use countersign_disk::paths;
use countersign_ledger::audit::Filter;
use countersign_ledger::wall_time;
use serde::Deserialize;

use crate::config::parse_duration;

/// The fields of a search form. One that is blank sets no condition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Query {
    pub text: String,
    pub file: String,
    pub actor: String,
    pub server: String,
    pub outcome: String,
    pub since: String,
    pub until: String,
}

impl Query {
    pub fn filter(&self) -> Result<Filter> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let invalid = |text: &str, problem: String| {
            Reason::MessageInvalid.because(format!("cannot search by {}: {problem}", quoted(text)))
        };
        let time = |text: &str| {
            given(text).map(|it| parse_time(&it).map_err(|why| invalid(text, why))).transpose()
        };
        let mut filter = Filter {
            text: self.text.clone(),
            actor: given(&self.actor),
            server: given(&self.server),
            outcome: given(&self.outcome).map(|outcome| outcome.to_lowercase()),
            since: time(&self.since)?,
            until: time(&self.until)?,
            ..Filter::default()
        };
        if let Some(file) = given(&self.file) {
            set_file(&mut filter, &file).map_err(|why| invalid(&file, why))?;
        }
        Ok(filter)
    }
}

/// Narrows a filter to a file or a folder. `old.rs` and `src/old.rs` are found in every project. A path
/// that is absolute, starts with `~` or has `.` or `..` in it is one place, and its links are followed.
pub fn set_file(filter: &mut Filter, file: &str) -> Result<(), String> {
    let segments: Vec<_> = file.split('/').filter(|segment| !segment.is_empty()).collect();
    let is_one_place = file.starts_with('/')
        || segments.first() == Some(&"~")
        || segments.iter().any(|segment| matches!(*segment, "." | ".."));
    if matches!(file.split_once(':'), Some(("item" | "site" | "command", _))) {
        filter.resource = Some(file.trim_end_matches('/').to_owned().try_into()?);
    } else if is_one_place {
        let path = paths::from_command_line(file).map_err(|refusal| refusal.detail)?;
        filter.resource = Some(Resource::Path(path));
    } else if segments.is_empty() {
        return Err("expected the name or the path of a file".to_owned());
    } else {
        filter.file_name = Some(segments.join("/"));
    }
    Ok(())
}

/// Parses how long ago something was, or a date in UTC with or without a time of day.
pub fn parse_time(text: &str) -> Result<Moment, String> {
    if let Ok(ago) = parse_duration(text) {
        return Ok(Moment(wall_time().0.saturating_sub(ago.0.saturating_mul(1000))));
    }
    let completed = |rest| humantime::parse_rfc3339_weak(&format!("{text}{rest}")).ok();
    let time = ["", ":00", " 00:00:00"].into_iter().find_map(completed);
    let since_1970 =
        time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok());
    since_1970.map(Moment).ok_or_else(|| {
        "expected a time such as `2h`, `2026-12-24` or `2026-12-24 09:30`".to_owned()
    })
}
