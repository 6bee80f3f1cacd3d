//! A call's arguments, checked in one place for every role.

use countersign_plugin::{Call, Failure, Result};

use crate::{calendar, drive, gmail};

/// A well-formed call. The effects and the request are both made from this, so they cannot disagree.
pub(crate) enum Request<'a> {
    DriveRead(drive::Read<'a>),
    DriveWrite(drive::Write<'a>),
    GmailRead(gmail::Read<'a>),
    Draft(gmail::Draft<'a>),
    Events(calendar::Events<'a>),
}

impl<'a> Request<'a> {
    pub(crate) fn parse(call: &'a Call) -> Result<Self> {
        let given = call.arguments();
        // Google's own spelling would be left out of the request, and the agent would not notice.
        if let Some((name, _)) = given.entries().find(|(name, _)| name.contains(char::is_uppercase))
        {
            return Err(Failure::invalid(format!(
                "there is no argument `{name}`; the arguments are in snake case, such as `file_id`"
            )));
        }
        Ok(match call.tool.as_str() {
            "drive_list" => Self::DriveRead(drive::Read::list(given)?),
            "drive_search" => Self::DriveRead(drive::Read::search(given)?),
            "drive_get" => Self::DriveRead(drive::Read::details(given)?),
            "drive_read" => Self::DriveRead(drive::Read::content(given)?),
            "drive_permissions_list" => Self::DriveRead(drive::Read::permissions(given)?),
            "drive_create" => Self::DriveWrite(drive::Write::create(given)?),
            "drive_update" => Self::DriveWrite(drive::Write::update(given)?),
            "drive_copy" => Self::DriveWrite(drive::Write::copy(given)?),
            "drive_upload" => Self::DriveWrite(drive::Write::upload(given)?),
            "drive_permissions_create" => Self::DriveWrite(drive::Write::share(given)?),
            "drive_permissions_delete" => Self::DriveWrite(drive::Write::unshare(given)?),
            "gmail_list" => Self::GmailRead(gmail::Read::list(given)?),
            "gmail_get" => Self::GmailRead(gmail::Read::message(given)?),
            "gmail_draft_create" => Self::Draft(gmail::Draft::parse(given)?),
            "calendar_list" => Self::Events(calendar::Events::parse(given)?),
            other => return Err(Failure::invalid(format!("there is no tool `{other}`"))),
        })
    }
}
