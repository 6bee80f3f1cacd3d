//! Drive. Every file and folder is `drive/ID`: an id does not tell which folder it is in.

use countersign_plugin::{Call, Operand, Result};
use tool_table::Part::{self, Fixed, Text, TextOr};
use tool_table::Place::{self, Found, Item, Nowhere};
use tool_table::{Rule, Tool, create, delete, read, share, tool, update};

use crate::audience::{GIVEN_ACCESS, LINK_HOLDERS, UNNAMED};
use crate::upload::{self, Origin};

const DRIVE: Part = Fixed("drive");
const ALL: Place = Item(&[DRIVE]);
const FILE: Place = Item(&[DRIVE, Text("file_id")]);
const LISTED: Place = Item(&[DRIVE, TextOr("folder_id", &Fixed("root"))]);
const FOLDER: Place = Found(|call| destination(call, "folder_id"));
const PARENT: Place = Found(|call| destination(call, "parent_folder_id"));
const NEW_PARENTS: Place = Found(|call| folders(call, "add_parents"));

const READ_UPLOAD: Rule = read(Found(|call| Ok(upload::local_files(origins(call)?))));
/// The server fetches the address, which tells whoever runs it whatever the address holds.
const FETCH_UPLOAD: Rule = share(Nowhere).when(|call| Ok(origins(call)?.contains(&Origin::Web)));

const BESIDE_SOURCE: &str =
    "without a folder's id the copy lands beside its source, where other people may see it";

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("search_drive_files",
        "user_google_email query page_size page_token drive_id include_items_from_all_drives \
         corpora file_type detailed order_by include_trashed", &[read(ALL).subtree()])
        .says("Search Drive"),
    tool("check_drive_file_public_access", "user_google_email file_name drive_id", &[
        read(ALL).subtree(),
    ]).says("Search Drive"),
    tool("list_drive_items",
        "user_google_email folder_id page_size page_token drive_id \
         include_items_from_all_drives corpora file_type detailed order_by resource_type \
         query include_organizers", &[read(LISTED), read(ALL).when(lists_drives)])
        .says("List a folder or the shared drives"),
    tool("get_drive_file_content", "user_google_email file_id", &[read(FILE)]).says("Read a file"),
    tool("get_drive_file_download_url", "user_google_email file_id export_format", &[read(FILE)])
        .says("Read a file"),
    tool("get_drive_file_permissions", "user_google_email file_id", &[read(FILE)])
        .says("See who can open a file"),
    tool("get_drive_shareable_link", "user_google_email file_id", &[read(FILE)])
        .says("See who can open a file"),
    tool("create_drive_folder", "user_google_email folder_name parent_folder_id", &[create(PARENT)])
        .says("Create a folder"),
    tool("create_drive_file",
        "user_google_email file_name content folder_id mime_type fileUrl base64_content \
         content_mime_type base64_sha256", &[create(FOLDER), READ_UPLOAD, FETCH_UPLOAD])
        .says("Create a file"),
    tool("import_to_google_doc",
        "user_google_email file_name content file_path file_url source_format folder_id \
         base64_content base64_sha256", &[create(FOLDER), READ_UPLOAD, FETCH_UPLOAD])
        .says("Create a file"),
    tool("import_to_google_sheets",
        "user_google_email file_name content file_path file_url source_format folder_id \
         base64_content base64_sha256", &[create(FOLDER), READ_UPLOAD, FETCH_UPLOAD])
        .says("Create a file"),
    tool("import_to_google_slides",
        "user_google_email file_name file_path file_url source_format folder_id \
         base64_content base64_sha256", &[create(FOLDER), READ_UPLOAD, FETCH_UPLOAD])
        .says("Create a file"),
    tool("copy_drive_file", "user_google_email file_id new_name parent_folder_id copy_comments", &[
        read(FILE),
        create(PARENT).when(|call| Ok(!copies_beside_source(call)?)),
        create(ALL).subtree().when(copies_beside_source).each_time(BESIDE_SOURCE),
    ]).says("Copy a file"),
    // A file takes on the audience of a folder that it is put in.
    tool("update_drive_file",
        "user_google_email file_id name description mime_type add_parents remove_parents \
         starred trashed writers_can_share copy_requires_writer_permission properties content \
         file_path file_url source_format mode", &[
        update(FILE).when(does_more_than_trash),
        delete(FILE).when(trashes),
        delete(FILE).given("remove_parents"),
        create(NEW_PARENTS),
        share(FILE).given("add_parents").with(UNNAMED),
        share(FILE).given("writers_can_share copy_requires_writer_permission"),
        READ_UPLOAD,
        FETCH_UPLOAD,
    ]).says("Change, move or bin a file"),
    tool("manage_drive_access",
        "user_google_email file_id action share_with role share_type permission_id recipients \
         send_notification email_message expiration_time allow_file_discovery new_owner_email \
         move_to_new_owners_root", &[
        share(FILE).on("grant grant_batch update revoke transfer_owner").with(GIVEN_ACCESS),
        delete(FILE).on("transfer_owner").each_time("only the new owner can give it back"),
    ]).says("Change who can open a file"),
    tool("set_drive_file_permissions",
        "user_google_email file_id link_sharing writers_can_share \
         copy_requires_writer_permission", &[share(FILE).with(LINK_HOLDERS)])
        .says("Change a file's link sharing"),
];

/// The folder that a new file goes into. Several are no single resource, and cannot be granted.
fn destination(call: &Call, name: &str) -> Result<Vec<Operand>> {
    let mut folders = folders(call, name)?;
    match folders.len() {
        0 => folders.push(Operand::item(["drive", "root"])),
        1 => {}
        _ => folders.push(Operand::None),
    }
    Ok(folders)
}

fn folders(call: &Call, name: &str) -> Result<Vec<Operand>> {
    let ids: &str = call.arguments().optional(name)?.unwrap_or_default();
    let ids = ids.split(',').map(str::trim).filter(|id| !id.is_empty());
    Ok(ids.map(|id| Operand::item(["drive", id])).collect())
}

/// The server sends Drive no parent for `root`, which is also its default. Drive then puts the copy in
/// the source's folder, which the call does not name.
pub(crate) fn copies_beside_source(call: &Call) -> Result<bool> {
    Ok(destination(call, "parent_folder_id")? == [Operand::item(["drive", "root"])])
}

fn origins(call: &Call) -> Result<Vec<Origin>> {
    let mut origins = Vec::new();
    for name in ["file_path", "file_url", "fileUrl"] {
        match call.arguments().optional(name)? {
            None | Some("") => {}
            Some(text) if name == "file_path" => origins.push(Origin::of_path(name, text)?),
            Some(text) => origins.push(Origin::of_url(name, text)?),
        }
    }
    Ok(origins)
}

fn lists_drives(call: &Call) -> Result<bool> {
    Ok(call.arguments().optional("resource_type")?.is_some_and(|kind: &str| kind != "items"))
}

fn trashes(call: &Call) -> Result<bool> {
    Ok(call.arguments().optional("trashed")? == Some(true))
}

fn does_more_than_trash(call: &Call) -> Result<bool> {
    let mut names = call.arguments().entries().map(|(name, _)| name);
    Ok(!trashes(call)?
        || names.any(|name| !matches!(name, "user_google_email" | "file_id" | "trashed")))
}
