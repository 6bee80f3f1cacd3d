//! Gmail: `gmail/messages/ID`, `gmail/threads/ID`, `gmail/labels/ID`, `gmail/filters/ID`.

use countersign_plugin::{Call, Failure, Object, Result, Value};
use tool_table::Part::{self, Each, Everything, Fixed, Text};
use tool_table::Place::{self, Found, Item, Nowhere};
use tool_table::{Rule, Tool, create, delete, is_given, read, share, tool, update};

use crate::audience::{ADDRESSEES, FORWARDED_TO};
use crate::upload::{self, Origin};

const GMAIL: Part = Fixed("gmail");
const ALL: Place = Item(&[GMAIL]);
const MESSAGE: Place = Item(&[GMAIL, Fixed("messages"), Text("message_id")]);
const MESSAGES: Place = Item(&[GMAIL, Fixed("messages"), Each("message_ids")]);
const THREAD: Place = Item(&[GMAIL, Fixed("threads"), Text("thread_id")]);
const THREADS: Place = Item(&[GMAIL, Fixed("threads"), Each("thread_ids")]);
// A call does not say which messages a thread holds, or which thread a message is in. So that a rule on
// one holds through the other, these stand for all that it could be.
const ANY_MESSAGE: Place = Item(&[GMAIL, Fixed("messages"), Everything]);
const ANY_THREAD: Place = Item(&[GMAIL, Fixed("threads"), Everything]);
const LABELS: Place = Item(&[GMAIL, Fixed("labels")]);
const LABEL: Place = Item(&[GMAIL, Fixed("labels"), Text("label_id")]);
const FILTERS: Place = Item(&[GMAIL, Fixed("filters")]);
const FILTER: Place = Item(&[GMAIL, Fixed("filters"), Text("filter_id")]);
const DRAFTS: Place = Item(&[GMAIL, Fixed("drafts")]);
const SENT: Place = Item(&[GMAIL, Fixed("sent")]);
/// The server's own folder of saved attachments.
const DOWNLOADS: Place = Item(&[GMAIL, Fixed("downloads")]);

const READ_FORWARDED: Rule =
    read(Item(&[GMAIL, Fixed("messages"), Text("forward_message_id")])).given("forward_message_id");
const READ_THREAD: Rule = read(THREAD).given("thread_id");
const READ_FORWARDED_THREAD: Rule = read(ANY_THREAD).given("forward_message_id");
const READ_THREAD_MESSAGES: Rule = read(ANY_MESSAGE).given("thread_id");
const READ_ATTACHED: Rule = read(Found(|call| Ok(upload::local_files(attachments(call)?))));
const FETCH_ATTACHED: Rule =
    share(Nowhere).when(|call| Ok(attachments(call)?.contains(&Origin::Web)));

const LASTS: &str = "a filter goes on acting on future mail";
const FOR_GOOD: &str = "Gmail cannot restore a deleted label or filter";
const SWEEPS: &str = "this acts on every message that matches";

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("search_gmail_messages", "user_google_email query page_size page_token include_headers", &[
        read(ALL).subtree(),
    ]).says("Search mail"),
    tool("get_gmail_message_content",
        "user_google_email message_id body_format full format include_headers include_links", &[
        read(MESSAGE), read(ANY_THREAD),
    ]).says("Read a message"),
    tool("get_gmail_messages_content_batch",
        "user_google_email message_ids format body_format include_links", &[
        read(MESSAGES), read(ANY_THREAD),
    ]).says("Read messages"),
    tool("get_gmail_thread_content",
        "user_google_email thread_id body_format include_analysis include_links", &[
        read(THREAD), read(ANY_MESSAGE),
    ]).says("Read a thread"),
    tool("get_gmail_threads_content_batch",
        "user_google_email thread_ids body_format include_links", &[
        read(THREADS), read(ANY_MESSAGE),
    ]).says("Read threads"),
    tool("get_gmail_attachment_content",
        "user_google_email message_id attachment_id return_base64 attachment_index", &[
        read(MESSAGE), read(ANY_THREAD), create(DOWNLOADS),
    ]).says("Save an attachment in the server's folder"),
    tool("send_gmail_message",
        "user_google_email to subject body body_format forward_message_id \
         include_forwarded_attachments cc bcc from_name from_email thread_id in_reply_to \
         references attachments include_signature direction quote_original reply_all", &[
        share(SENT).with(ADDRESSEES),
        READ_FORWARDED,
        READ_FORWARDED_THREAD,
        READ_THREAD,
        READ_THREAD_MESSAGES,
        READ_ATTACHED,
        FETCH_ATTACHED,
    ]).says("Send mail"),
    tool("draft_gmail_message",
        "user_google_email subject body body_format forward_message_id \
         include_forwarded_attachments to cc bcc from_name from_email thread_id in_reply_to \
         references attachments include_signature direction quote_original reply_all", &[
        create(DRAFTS),
        READ_FORWARDED,
        READ_FORWARDED_THREAD,
        READ_THREAD,
        READ_THREAD_MESSAGES,
        READ_ATTACHED,
        FETCH_ATTACHED,
    ]).says("Save a draft, without sending it"),
    tool("modify_gmail_message_labels",
        "user_google_email message_id add_label_ids remove_label_ids", &[
        update(MESSAGE).when(relabels), delete(MESSAGE).when(bins),
    ]).says("Change a message's labels"),
    tool("batch_modify_gmail_message_labels",
        "user_google_email message_ids add_label_ids remove_label_ids verify thread_ids", &[
        update(MESSAGES).when(relabels),
        update(THREADS).when(relabels),
        delete(MESSAGES).when(bins),
        delete(THREADS).when(bins),
        update(ANY_MESSAGE).given("thread_ids").when(relabels),
        delete(ANY_MESSAGE).given("thread_ids").when(bins),
    ]).says("Change the labels of messages or threads"),
    tool("list_gmail_labels", "user_google_email prefix compact include_system", &[read(LABELS)])
        .says("List labels"),
    tool("manage_gmail_label",
        "user_google_email action name label_id label_list_visibility message_list_visibility \
         background_color text_color clear_color", &[
        create(LABELS).on("create"),
        update(LABEL).on("update"),
        delete(LABEL).on("delete").each_time(FOR_GOOD),
    ]).says("Create, change or delete a label"),
    tool("list_gmail_filters", "user_google_email", &[read(FILTERS)]).says("List filters"),
    tool("manage_gmail_filter",
        "user_google_email action criteria filter_action filter_id dry_run max_messages", &[
        create(FILTERS).on("create").each_time(LASTS),
        update(FILTER).on("update").each_time(LASTS),
        delete(FILTER).on("delete").each_time(FOR_GOOD),
        update(ALL).subtree().on("apply").each_time(SWEEPS),
        share(FILTERS).on("create update").when(filter_may_forward).with(FORWARDED_TO),
        delete(ALL).subtree().on("create update apply").when(filter_may_bin).each_time(SWEEPS),
    ]).says("Create, change, delete or apply a filter"),
];

/// Arguments, and fields of an attachment, that become header lines.
#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "to", "cc", "bcc", "subject", "from_name", "from_email", "in_reply_to", "references",
    "filename", "mime_type", "content_id",
];

/// Whether the call writes a message.
pub(crate) fn composes(call: &Call) -> bool {
    matches!(call.tool.as_str(), "send_gmail_message" | "draft_gmail_message")
}

/// Refuses a line break in a header, which could add recipients that the person is not shown.
pub(crate) fn check_headers(call: &Call) -> Result<()> {
    let breaks_line =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}');
    for object in [call.arguments()].into_iter().chain(attachment_list(call)?) {
        for name in HEADERS {
            if object.optional(name)?.is_some_and(|text: &str| text.contains(breaks_line)) {
                return Err(Failure::invalid(format!(
                    "`{name}` may not hold a line break or other control character"
                )));
            }
        }
    }
    Ok(())
}

pub(crate) fn attachment_list(call: &Call) -> Result<Vec<Object<'_>>> {
    Ok(call.arguments().optional("attachments")?.unwrap_or_default())
}

/// Where the attachments come from. The server takes a `path` literally, and never as a URL.
fn attachments(call: &Call) -> Result<Vec<Origin>> {
    let mut origins = Vec::new();
    for attachment in attachment_list(call)? {
        for name in ["url", "path"] {
            if attachment.optional(name)?.is_some_and(upload::is_file_url) {
                return Err(Failure::invalid(format!(
                    "an attachment's `{name}` may not be a file: URL; give a plain path as `path`"
                )));
            }
        }
        if is_given(attachment, "url") {
            origins.push(Origin::Web);
        }
        if is_given(attachment, "path") {
            origins.push(Origin::Local(attachment.required::<&str>("path")?.into()));
        }
    }
    Ok(origins)
}

/// Gmail deletes mail that has been in either of these for 30 days.
fn is_bin(label: &str) -> bool {
    ["TRASH", "SPAM"].iter().any(|bin| label.trim().eq_ignore_ascii_case(bin))
}

fn added_labels(call: &Call) -> Result<Vec<&str>> {
    Ok(call.arguments().optional("add_label_ids")?.unwrap_or_default())
}

fn bins(call: &Call) -> Result<bool> {
    Ok(added_labels(call)?.into_iter().any(is_bin))
}

/// Whether the call does anything other than bin.
fn relabels(call: &Call) -> Result<bool> {
    Ok(!bins(call)?
        || !added_labels(call)?.into_iter().all(is_bin)
        || is_given(call.arguments(), "remove_label_ids"))
}

/// What the filter will do, unless that comes from a stored filter, which cannot be seen from here.
fn filter_action(call: &Call) -> Result<Option<Object<'_>>> {
    let arguments = call.arguments();
    let action: &str = arguments.required("action")?;
    let stored = action.trim().eq_ignore_ascii_case("apply") && is_given(arguments, "filter_id");
    let given: Option<Object> = arguments.optional("filter_action")?;
    Ok(given.filter(|given| !stored && given.entries().next().is_some()))
}

/// The server hands the action to Google as it is, so any key but the two for labels counts.
fn filter_may_forward(call: &Call) -> Result<bool> {
    let is_other = |(key, _): (&str, _)| !matches!(key, "addLabelIds" | "removeLabelIds");
    Ok(filter_action(call)?.is_none_or(|action| action.entries().any(is_other)))
}

fn filter_may_bin(call: &Call) -> Result<bool> {
    let names_bin = |value: &Value| value.as_str().is_some_and(is_bin);
    let adds_bin = |(key, value): (&str, &Value)| {
        key != "removeLabelIds"
            && (names_bin(value) || value.as_array().is_some_and(|list| list.iter().any(names_bin)))
    };
    Ok(filter_action(call)?.is_none_or(|action| action.entries().any(adds_bin)))
}
