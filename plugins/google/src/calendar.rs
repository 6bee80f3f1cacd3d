//! Calendar. A calendar is `calendar/ID`, and the account's own is `calendar/primary`.

use countersign_plugin::http;
use countersign_plugin::{Effect, Failure, Object, Operand, Outline, Result, Source, Value};

use crate::api::{Api, Paging, ReadError};
use crate::arguments::{filled, is_made_of, with_fields};

const CALENDARS: &str = "/calendar/v3/calendars";
const FIELDS: &str = "nextPageToken,items(id,status,summary,description,location,start,end,\
    organizer(email),attendees(email,responseStatus),htmlLink)";

pub(crate) struct Events<'a> {
    /// In lower case, as it is an address.
    calendar: String,
    path: String,
    from: Option<&'a str>,
    until: Option<&'a str>,
    words: Option<&'a str>,
    paging: Paging<'a>,
}

impl<'a> Events<'a> {
    pub(crate) fn parse(given: Object<'a>) -> Result<Self> {
        let calendar = given.optional("calendar_id")?.unwrap_or("primary").to_ascii_lowercase();
        if !(calendar == "primary" || calendar.contains('@') && is_made_of(&calendar, "@#.-_+'")) {
            return Err(Failure::invalid(
                "`calendar_id` must be `primary`, or an id such as team@group.calendar.google.com",
            ));
        }
        Ok(Self {
            path: format!("{CALENDARS}/{}/events", http::segment(&calendar)?),
            calendar,
            from: filled(given, "time_min")?,
            until: filled(given, "time_max")?,
            words: filled(given, "query")?,
            paging: Paging::parse(given, 50, 1000)?,
        })
    }

    pub(crate) fn effect(&self) -> Effect {
        Effect::read(Operand::item(["calendar", &self.calendar])).subtree()
    }

    pub(crate) fn outline(&self) -> Outline {
        let fields = [("From", self.from), ("Until", self.until), ("Query", self.words)];
        with_fields(Outline::new("List a calendar's events"), &fields)
    }

    pub(crate) fn run(&self, api: &Api) -> Result<String, ReadError> {
        // The account's own calendar answers to its address too, which would slip past a rule on `primary`.
        if self.calendar != "primary" && source(api)?.account == self.calendar {
            let advice = "This is the account's own calendar: name it `primary`.";
            return Err(ReadError::Unusable(advice.into()));
        }
        let mut query =
            vec![("singleEvents", "true"), ("orderBy", "startTime"), ("fields", FIELDS)];
        let filters = [("timeMin", self.from), ("timeMax", self.until), ("q", self.words)];
        query.extend(filters.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(api.pages(&self.path, &query, "items", self.paging)?.text("events"))
    }
}

/// The id of an account's own calendar is its address.
pub(crate) fn source(api: &Api) -> Result<Source, ReadError> {
    api.source(&api.get(&format!("{CALENDARS}/primary"), &[("fields", "id")])?["id"], &Value::Null)
}
