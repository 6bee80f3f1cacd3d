//! The ticket API that the example provider talks to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::World;
use super::service::{Answer, Asked, Service};

/// Good from the start, for `ana@example.com`.
pub const TOKEN: &str = "tk-5e1f0c7a9b";

pub struct Tickets {
    pub service: Service,
    pub desk: Arc<Mutex<Desk>>,
}

pub struct Desk {
    /// Whose each token is. Any other gets 401.
    pub users: BTreeMap<String, String>,
    /// A ticket's id is its place here, from 1.
    pub tickets: Vec<Value>,
}

impl Tickets {
    /// With tickets 1 to 3, of which the first and last are about a printer.
    pub fn start() -> Self {
        let titles = ["Printer on fire", "Door sticks", "Printer out of toner"];
        let ticket = |(title, id): (&str, u32)| json!({"id": id.to_string(), "title": title});
        let tickets = titles.into_iter().zip(1..).map(ticket).collect();
        let users = BTreeMap::from([(TOKEN.to_owned(), "ana@example.com".to_owned())]);
        let desk = Arc::new(Mutex::new(Desk { users, tickets }));
        let shared = desk.clone();
        Self { service: Service::start(move |asked| shared.lock().unwrap().answer(asked)), desk }
    }

    /// The part of `config.toml` that makes it a server of this name. The world needs
    /// `fake_plugin("tickets")`.
    pub fn config(&self, server: &str) -> String {
        let origin = self.service.origin();
        format!("[servers.{server}]\nprovider = 'tickets'\nsettings.tickets.origin = '{origin}'\n")
    }

    /// A world in which it is the server `desk`, with the default account connected.
    pub fn world(&self, preset: &str) -> World {
        let world = World::bare();
        world.fake_plugin("tickets").state_file("config.toml", &self.config("desk"));
        let world = world.init(preset);
        world.connect_token("desk", "default", TOKEN);
        world
    }

    /// Makes a token good, for this user.
    pub fn admit(&self, token: &str, email: &str) {
        self.desk.lock().unwrap().users.insert(token.to_owned(), email.to_owned());
    }
}

impl Desk {
    fn answer(&mut self, asked: &Asked) -> Answer {
        let token = asked.header("authorization").strip_prefix("Bearer ").unwrap_or_default();
        let Some(email) = self.users.get(token) else { return Answer::new(401, "who are you?") };
        let (path, body): (Vec<_>, _) = (asked.path.split('/').skip(1).collect(), asked.json());
        let place = |id: &str| id.parse::<usize>().unwrap_or(0).wrapping_sub(1);
        let found = match (asked.method.as_str(), &path[..]) {
            ("GET", ["v1", "me"]) => Some(json!({"email": email})),
            ("GET", ["v1", "tickets", id]) => self.tickets.get(place(id)).cloned(),
            ("POST", ["v1", "search"]) => Some(self.page(&body)),
            ("POST", ["v1", "tickets"]) => {
                let id = (self.tickets.len() + 1).to_string();
                self.tickets.push(json!({"id": id, "title": body["title"], "by": email}));
                self.tickets.last().cloned()
            }
            ("POST", ["v1", "tickets", id, "close"]) => {
                self.tickets.get_mut(place(id)).map(|ticket| {
                    ticket["closed"] = true.into();
                    ticket.clone()
                })
            }
            _ => None,
        };
        found.map_or(Answer::new(404, "no such thing"), |value| Answer::json(200, value))
    }

    /// Each page looks at one ticket, so some are empty.
    fn page(&self, search: &Value) -> Value {
        let (at, query) =
            (search["cursor"].as_u64().unwrap_or(0) as usize, search["query"].as_str());
        let matches =
            |ticket: &&Value| ticket["title"].to_string().contains(query.unwrap_or_default());
        let found: Vec<_> = self.tickets.get(at).filter(matches).into_iter().collect();
        json!({"tickets": found, "next": (at + 1 < self.tickets.len()).then_some(at + 1)})
    }
}
