//! Drive. Every file and folder is `drive/ID`: an id does not tell which folder it is in.

mod media;
mod read;
mod write;

use countersign_plugin::{Failure, Object, Operand, Result, Source};

use crate::api::{Api, ReadError};
use crate::arguments::{self, is_made_of};
pub(crate) use read::Read;
pub(crate) use write::Write;

const FILES: &str = "/drive/v3/files";
/// How the types of Docs, Sheets, folders and the like begin. They have no bytes of their own.
const NATIVE: &str = "application/vnd.google-apps.";
const SHARED_DRIVES_TOO: (&str, &str) = ("supportsAllDrives", "true");

/// The id of a file or permission. It means nothing else in a path, a list or a search.
#[derive(Clone, Copy)]
pub(crate) struct Id<'a>(&'a str);

impl<'a> Id<'a> {
    /// The top of My Drive.
    const ROOT: Self = Self("root");

    pub(crate) fn parse(name: &str, text: &'a str) -> Result<Self> {
        // In the place of an id, these words name other methods.
        let is_method = matches!(text, "trash" | "generateIds" | "generateCseToken");
        if is_made_of(text, "-_") && !is_method {
            return Ok(Self(text));
        }
        Err(Failure::invalid(format!(
            "`{name}` must be a Drive id, of letters, digits, `-` and `_`; not a name, path or link"
        )))
    }

    fn file(given: Object<'a>) -> Result<Self> {
        Self::parse("file_id", given.required("file_id")?)
    }

    fn list(given: Object<'a>, name: &str) -> Result<Vec<Self>> {
        arguments::list(given, name)?.into_iter().map(|id| Self::parse(name, id)).collect()
    }

    fn operand(self) -> Operand {
        Operand::item(["drive", self.0])
    }

    fn path(self, rest: &str) -> String {
        format!("{FILES}/{}{rest}", self.0)
    }

    fn permission_path(self, permission: Id) -> String {
        self.path(&format!("/permissions/{}", permission.0))
    }
}

/// An address can pass to a new account, which then has another permission id.
pub(crate) fn source(api: &Api) -> Result<Source, ReadError> {
    let about = api.get("/drive/v3/about", &[("fields", "user(emailAddress,permissionId)")])?;
    api.source(&about["user"]["emailAddress"], &about["user"]["permissionId"])
}

/// A file's name. A permission's id says as little as a file's, so its holder comes first.
pub(crate) fn name(api: &Api, file: Id, permission: Option<Id>) -> Result<String, ReadError> {
    let found = api.get(&file.path(""), &[("fields", "name"), SHARED_DRIVES_TOO])?;
    let name = found["name"].as_str().unwrap_or_default();
    let Some(permission) = permission else { return Ok(name.into()) };
    let query = [("fields", "type,role,emailAddress,domain"), SHARED_DRIVES_TOO];
    let held = api.get(&file.permission_path(permission), &query)?;
    let holder = ["emailAddress", "domain", "type"].into_iter().find_map(|key| held[key].as_str());
    let role = held["role"].as_str().unwrap_or_default();
    Ok(format!("{} as {role} of {name}", holder.unwrap_or_default()))
}
