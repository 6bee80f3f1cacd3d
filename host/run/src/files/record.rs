//! What a survey knows, on the disk, so that its last sweep can be made even if the host is killed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use countersign_policy::FileRules;
use serde::{Deserialize, Serialize};

use super::restriction::Restriction;
use super::root::Root;
use super::survey::Survey;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    roots: Vec<Root>,
    mount_points: Vec<PathBuf>,
    accepted: Vec<OsString>,
    /// Files that are protected because a link or git's configuration leads to them.
    led_to: Vec<OsString>,
    /// Files with a secret's name that git tracks.
    tracked: Vec<OsString>,
}

impl Survey {
    pub(crate) fn record(&self) -> Record {
        let led_to = self.judge.led_to.iter().filter(|(_, why)| **why == Restriction::Protected);
        Record {
            roots: self.roots.iter().map(|top| top.root.clone()).collect(),
            mount_points: self.mount_points.iter().cloned().collect(),
            accepted: self.accepted.iter().map(Into::into).collect(),
            led_to: led_to.map(|(path, _)| path.into()).collect(),
            tracked: self.judge.tracked.iter().map(Into::into).collect(),
        }
    }

    pub(crate) fn from_record(record: Record, rules: FileRules, state_directory: &Path) -> Self {
        let mount_points = record.mount_points.into_iter().collect();
        let mut survey = Self::new(rules, &record.roots, mount_points, state_directory);
        survey.accepted = record.accepted.into_iter().map(Into::into).collect();
        let led_to = record.led_to.into_iter().map(|path| (path.into(), Restriction::Protected));
        survey.judge.led_to = led_to.collect();
        survey.judge.tracked = record.tracked.into_iter().map(Into::into).collect();
        survey
    }
}
