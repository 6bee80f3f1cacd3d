//! Calendar: `calendar/CALENDAR/EVENT`.

use countersign_plugin::{Call, Operand, Result};
use tool_table::Part::{self, Everything, Fixed, Text, TextOr};
use tool_table::Place::{self, Found, Item};
use tool_table::{Rule, Tool, create, delete, read, share, tool, update};

use crate::audience::{ALL_GUESTS, NEW_GUESTS, UNNAMED};

const ALL: Place = Item(&[Fixed("calendar")]);
const ID: Part = TextOr("calendar_id", &Fixed("primary"));
const CALENDAR: Place = Item(&[Fixed("calendar"), ID]);
const EVENT: Place = Item(&[Fixed("calendar"), ID, Text("event_id")]);
const EVENTS: Place = Item(&[Fixed("calendar"), ID, TextOr("event_id", &Everything)]);

/// Out-of-office and focus time. These events have no guests, but they decline invitations.
const ABSENCE: &[Rule] = &[
    create(CALENDAR).on("create"),
    update(EVENT).on("update"),
    delete(EVENT).on("delete"),
    share(CALENDAR).on("create update").when(may_decline).with(UNNAMED),
    read(CALENDAR).subtree().on("list"),
];

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("list_calendars", "user_google_email max_results page_token", &[read(ALL)])
        .says("List calendars"),
    tool("get_events",
        "user_google_email calendar_id event_id time_min time_max max_results query detailed \
         include_attachments single_events page_token", &[read(EVENTS)]).says("Read events"),
    tool("query_freebusy",
        "user_google_email time_min time_max calendar_ids group_expansion_max \
         calendar_expansion_max", &[read(Found(queried))]).says("See when calendars are busy"),
    tool("create_calendar", "user_google_email summary description timezone", &[create(ALL)])
        .says("Create a calendar"),
    // Guests see an event and its changes whatever `send_updates` says, and a call does not show
    // whether an existing event has any.
    tool("manage_event",
        "user_google_email action summary start_time end_time event_id calendar_id \
         description location attendees timezone attachments add_google_meet conference_data \
         conference_provider conference_uri conference_passcode conference_id reminders \
         use_default_reminders transparency visibility color_id recurrence guests_can_modify \
         guests_can_invite_others guests_can_see_other_guests response rsvp_comment \
         send_updates start_timezone end_timezone this_and_following", &[
        create(CALENDAR).on("create"),
        share(CALENDAR).on("create").given("attendees").with(NEW_GUESTS),
        update(EVENT).on("update rsvp"),
        delete(EVENT).on("delete"),
        share(EVENT).on("update rsvp delete").with(ALL_GUESTS),
    ]).says("Create, change, answer or delete an event"),
    tool("manage_out_of_office",
        "user_google_email action start_time end_time summary auto_decline_mode \
         decline_message recurrence timezone time_min time_max max_results event_id \
         calendar_id page_token", ABSENCE).says("Manage time out of office"),
    tool("manage_focus_time",
        "user_google_email action start_time end_time summary description auto_decline_mode \
         decline_message chat_status recurrence timezone time_min time_max max_results \
         event_id calendar_id page_token", ABSENCE).says("Manage focus time"),
];

fn queried(call: &Call) -> Result<Vec<Operand>> {
    let mut ids: Vec<&str> = call.arguments().optional("calendar_ids")?.unwrap_or_default();
    ids.retain(|id| !id.is_empty());
    if ids.is_empty() {
        ids.push("primary");
    }
    Ok(ids.into_iter().map(|id| Operand::item(["calendar", id])).collect())
}

/// The server's default is to decline every conflicting invitation.
fn may_decline(call: &Call) -> Result<bool> {
    Ok(call.arguments().optional("auto_decline_mode")? != Some("declineNone"))
}
