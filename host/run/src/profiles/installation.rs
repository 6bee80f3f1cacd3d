//! What a sandbox needs for a program that is not the run's own command, such as a server's.

use std::collections::BTreeMap;

use countersign_consent::Result;

use super::locations::{Location, Locations};
use super::mounts::Mounts;
use super::{Request, programs};

/// The read-only mounts for the request's command, which may be empty, and for these further paths.
/// Each is a path inside the sandbox with its source. None of them holds a credential.
pub(crate) fn installation(request: &Request, more: &[String]) -> Result<BTreeMap<String, String>> {
    let locations = Locations::new(request);
    let mut mounts = Mounts::new(&locations);
    if !request.command.is_empty() {
        programs::expose(&mut mounts, &programs::find(&locations)?);
    }
    for path in more {
        mounts.add(&Location::same(path));
    }
    Ok(mounts.finish())
}
