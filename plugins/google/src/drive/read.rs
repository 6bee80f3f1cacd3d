//! Drive's reads.

use countersign_plugin::{Effect, Object, Operand, Outline, Result};

use super::{FILES, Id, NATIVE, SHARED_DRIVES_TOO};
use crate::api::{Api, Paging, Query, ReadError};
use crate::arguments;

const MAX_MIB: u64 = 4;
const LISTED: &str = "nextPageToken,incompleteSearch,files(id,name,mimeType,size,modifiedTime)";
const DETAILS: &str = "id,name,mimeType,description,size,createdTime,modifiedTime,parents,starred,\
    trashed,shared,owners(displayName,emailAddress),webViewLink,shortcutDetails(targetId)";
const PERMISSIONS: &str = "nextPageToken,permissions(id,type,role,emailAddress,domain,displayName)";

pub(crate) enum Read<'a> {
    List { folder: Id<'a>, paging: Paging<'a> },
    Search { words: &'a str, paging: Paging<'a> },
    Details(Id<'a>),
    Content { file: Id<'a>, format: Option<&'a str> },
    Permissions { file: Id<'a>, paging: Paging<'a> },
}

impl<'a> Read<'a> {
    pub(crate) fn list(given: Object<'a>) -> Result<Self> {
        let folder =
            given.optional("folder_id")?.map(|id| Id::parse("folder_id", id)).transpose()?;
        Ok(Self::List {
            folder: folder.unwrap_or(Id::ROOT),
            paging: Paging::parse(given, 50, 1000)?,
        })
    }

    pub(crate) fn search(given: Object<'a>) -> Result<Self> {
        let words = arguments::required(given, "query")?;
        Ok(Self::Search { words, paging: Paging::parse(given, 50, 1000)? })
    }

    pub(crate) fn details(given: Object<'a>) -> Result<Self> {
        Id::file(given).map(Self::Details)
    }

    pub(crate) fn content(given: Object<'a>) -> Result<Self> {
        Ok(Self::Content { file: Id::file(given)?, format: arguments::mime_type(given)? })
    }

    pub(crate) fn permissions(given: Object<'a>) -> Result<Self> {
        Ok(Self::Permissions { file: Id::file(given)?, paging: Paging::parse(given, 100, 100)? })
    }

    pub(crate) fn effect(&self) -> Effect {
        match *self {
            Self::Search { .. } => Effect::read(Operand::item(["drive"])).subtree(),
            Self::List { folder: id, .. }
            | Self::Details(id)
            | Self::Content { file: id, .. }
            | Self::Permissions { file: id, .. } => Effect::read(id.operand()),
        }
    }

    pub(crate) fn outline(&self) -> Outline {
        match *self {
            Self::List { .. } => Outline::new("List a Drive folder"),
            Self::Search { words, .. } => Outline::new("Search all of Drive").field("Query", words),
            Self::Details(_) => Outline::new("See a Drive file's details"),
            Self::Content { .. } => Outline::new("Read a Drive file"),
            Self::Permissions { .. } => Outline::new("See who can open a Drive file"),
        }
    }

    pub(crate) fn run(&self, api: &Api) -> Result<String, ReadError> {
        match *self {
            Self::List { folder, paging } => {
                let condition = format!("'{}' in parents", folder.0);
                files(api, &condition, &[("orderBy", "folder,name")], paging)
            }
            Self::Search { words, paging } => {
                let quoted = words.replace('\\', r"\\").replace('\'', r"\'");
                let condition = format!("fullText contains '{quoted}'");
                files(api, &condition, &[("corpora", "allDrives")], paging)
            }
            Self::Details(file) => {
                Ok(api.get(&file.path(""), &[("fields", DETAILS), SHARED_DRIVES_TOO])?.to_string())
            }
            Self::Content { file, format } => content(api, file, format),
            Self::Permissions { file, paging } => {
                let query = [("fields", PERMISSIONS), SHARED_DRIVES_TOO];
                let listing =
                    api.pages(&file.path("/permissions"), &query, "permissions", paging)?;
                Ok(listing.text("permissions"))
            }
        }
    }
}

fn files(api: &Api, condition: &str, more: &Query, paging: Paging) -> Result<String, ReadError> {
    let search = format!("{condition} and trashed = false");
    let query = [
        ("q", search.as_str()),
        ("fields", LISTED),
        ("includeItemsFromAllDrives", "true"),
        SHARED_DRIVES_TOO,
    ];
    Ok(api.pages(FILES, &[&query, more].concat(), "files", paging)?.text("files"))
}

fn content(api: &Api, file: Id, format: Option<&str>) -> Result<String, ReadError> {
    let unusable = |why: String| Err(ReadError::Unusable(why));
    let too_large = || unusable(format!("The file is over {MAX_MIB} MiB, the most that is read."));
    let query = [("fields", "mimeType,size,shortcutDetails(targetId)"), SHARED_DRIVES_TOO];
    let about = api.get(&file.path(""), &query)?;
    let kind = about["mimeType"].as_str().unwrap_or_default();
    let bytes = match kind.strip_prefix(NATIVE) {
        Some("folder") => return unusable("This is a folder: use drive_list.".into()),
        // Its target is another resource, which this call was not allowed to read.
        Some("shortcut") => {
            let target = &about["shortcutDetails"]["targetId"];
            return unusable(format!("This is a shortcut to {target}: read that id instead."));
        }
        Some(native) => {
            let format = format.unwrap_or(match native {
                "document" => "text/markdown",
                "spreadsheet" => "text/csv",
                "drawing" => "image/svg+xml",
                _ => "text/plain",
            });
            api.bytes(&file.path("/export"), &[("mimeType", format)])?
        }
        None if format.is_some_and(|format| format != kind) => {
            return unusable(format!("This file is {kind}, and Drive exports only its own types."));
        }
        None if about["size"].as_str().and_then(|s| s.parse().ok()) > Some(MAX_MIB << 20) => {
            return too_large();
        }
        None => api.bytes(&file.path(""), &[("alt", "media"), SHARED_DRIVES_TOO])?,
    };
    if bytes.len() as u64 > MAX_MIB << 20 {
        return too_large();
    }
    String::from_utf8(bytes).or_else(|_| {
        unusable(format!("This file ({kind}) is not UTF-8 text, and only text is returned."))
    })
}
