//! Gmail: `gmail/messages/ID` and `gmail/drafts`.

mod draft;
mod read;

use countersign_plugin::{Result, Source, Value};

use crate::api::{Api, ReadError};
pub(crate) use draft::Draft;
pub(crate) use read::Read;

const MAILBOX: &str = "/gmail/v1/users/me";

pub(crate) fn source(api: &Api) -> Result<Source, ReadError> {
    let profile = api.get(&format!("{MAILBOX}/profile"), &[("fields", "emailAddress")])?;
    api.source(&profile["emailAddress"], &Value::Null)
}
