//! A generated audit export of a team's agents at work, and two policies to replay it under.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot make its input should stop")]

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use countersign_consent::Digest;
use countersign_consent::decide::Cover;
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::time::Moment;
use countersign_ledger::audit::{CallDetails, EffectDetails, Entry, Event, GENESIS, Kind};
use countersign_replay::Policies;
use fastrand::Rng;
use serde_json::json;

/// A rule that matches nothing. It compares two parts of a call, so only identical calls share a verdict.
pub(crate) const NO_SHARING: &str = "forbid (principal, action, resource) when { context.tool == context.server && context.tool == \"\" };";

const OPEN_SESSIONS: usize = 20;
/// On average.
const CALLS_IN_A_SESSION: u32 = 300;

/// The new policy drops a forbid, widens a waiver, lowers a limit and adds a pattern.
pub(crate) fn policies(more: &str) -> Policies {
    let old = format!("{}{more}", include_str!("old.cedar"));
    let new = old
        .replace("app2/customers", "app2/customers/eu")
        .replace("work/app1\"", "work\"")
        .replace("20/1h", "5/1h")
        .replace("\"*.pem\"", "\"*.pem\" || resource.name like \"*.sql\"");
    let file = |text| BTreeMap::from([("team.cedar".to_owned(), text)]);
    Policies { old: file(old), new: file(new), links: BTreeMap::new() }
}

/// Writes this many entries. Returns how many of the calls differ in actor, tool or effects.
pub(crate) fn write(out: &mut impl Write, entries: u64) -> usize {
    let head = json!({ "seq": entries, "hash": GENESIS.hash });
    let header = json!({
        "format": "countersign/audit-export", "version": 1, "installation": "in_0", "key": "key_0",
        "head": head,
    });
    writeln!(out, "{header}").unwrap();
    let mut team = Team { random: Rng::with_seed(1), sessions: Vec::new(), calls: HashSet::new() };
    let events = std::iter::repeat_with(|| team.next_events()).flatten();
    let mut prev = GENESIS.hash;
    for (seq, event) in (1..=entries).zip(events) {
        let time = Moment(1_800_000_000_000 + seq * 600);
        let text = serde_json::to_string(&Entry { seq, time, prev, event }).unwrap();
        prev = Digest::of(&text);
        writeln!(out, r#"{{"hash":"{prev}","entry":{text}}}"#).unwrap();
    }
    team.calls.len()
}

struct Team {
    random: Rng,
    /// The entry that opened each session, with its project.
    sessions: Vec<(Event, u32)>,
    calls: HashSet<Digest>,
}

impl Team {
    fn next_events(&mut self) -> Vec<Event> {
        if self.sessions.len() < OPEN_SESSIONS {
            let opened = Event {
                actor: Some(self.one_of(&["claude", "claude", "codex", "reviewer"]).to_owned()),
                session: Some(format!("se_{:016x}", self.random.u64(..)).into()),
                ..Event::new(Kind::SessionOpened)
            };
            self.sessions.push((opened.clone(), self.random.u32(..12)));
            return vec![opened];
        }
        let index = self.random.usize(..OPEN_SESSIONS);
        if self.random.u32(..CALLS_IN_A_SESSION) == 0 {
            return vec![Event { kind: Kind::SessionEnded, ..self.sessions.swap_remove(index).0 }];
        }
        let (session, project) = self.sessions[index].clone();
        let call = self.call(session, project);
        self.calls.insert(Digest::of_value(&(&call.actor, &call.tool, &call.effects)));
        let allowed = Event { covers: vec![Cover::Waiver], ..call.clone().outcome("allowed") };
        if call.effects.iter().all(|effect| effect.category == Category::Read) {
            return vec![allowed];
        }
        let receipt = Event { kind: Kind::Receipt, details: None, ..call.clone().outcome("done") };
        if self.random.u32(..10) > 0 {
            return vec![allowed, receipt];
        }
        let approval = format!("ap_{:012x}", self.random.u64(..1 << 48));
        let asked = call.outcome("asked").subject(&approval);
        let decided =
            Event { kind: Kind::Decision, details: None, ..asked.clone().outcome("approved") };
        vec![asked, decided, allowed.subject(approval), receipt]
    }

    fn call(&mut self, session: Event, project: u32) -> Event {
        use Category::{Connect, Create, Delete, Execute, Read, Share, Update};
        let on = |category, resource: &str| {
            Effect::new(category, Some(resource.to_owned().try_into().unwrap()), Extent::Itself)
        };
        let (top, number) = (format!("/home/dev/work/app{project}"), self.random.u32(..100_000));
        let (file, other) = (self.file(&top), self.file(&top));
        let repository = format!("item:default/acme/repo{project}");
        let (server, tool, effects, command) = match self.random.u32(..100) {
            0..38 => ("fs", "read_text_file", vec![on(Read, &file)], None),
            38..46 => {
                let folder = if self.random.bool() {
                    top.as_str()
                } else {
                    file.rsplit_once('/').unwrap().0
                };
                (
                    "fs",
                    "search_files",
                    vec![Effect { extent: Extent::Subtree, ..on(Read, folder) }],
                    None,
                )
            }
            46..58 => ("fs", "edit_file", vec![on(Update, &file)], None),
            58..62 => ("fs", "write_file", vec![on(Create, &file)], None),
            62..64 => {
                let effects = vec![on(Read, &file), on(Delete, &file), on(Create, &other)];
                ("fs", "move_file", effects, None)
            }
            64..72 => ("shell", "Bash", vec![on(Read, &file), on(Read, &other)], Some("diff")),
            72..74 => ("shell", "Bash", vec![on(Delete, &file)], Some("rm")),
            74..82 => {
                let command =
                    self.one_of(&["cargo test", "cargo build", "npm test", "make", "python"]);
                ("shell", "Bash", vec![on(Execute, &format!("command:{command}"))], None)
            }
            82..84 => {
                let branch =
                    if number % 10 == 0 { "main".to_owned() } else { format!("fix-{number}") };
                let push = Effect::new(Share, None, Extent::Itself).with_fact("branch", &branch);
                ("shell", "Bash", vec![push], Some("git push"))
            }
            84..93 => (
                "github",
                "issue_read",
                vec![on(Read, &format!("{repository}/issues/{number}"))],
                None,
            ),
            93..95 => {
                let comment = on(Share, &format!("{repository}/issues/{number}"));
                ("github", "add_issue_comment", vec![comment], None)
            }
            95..97 => {
                let domain = self.one_of(&["example.com", "example.com", "example.org"]);
                let mail =
                    on(Share, "item:default/mail").with_fact("to", &format!("p{number}@{domain}"));
                ("google", "send_mail", vec![mail], None)
            }
            _ => {
                let blog = format!("blog{}.example", number % 500);
                let site = self.one_of(&["docs.rs", "docs.rs", "crates.io", "pastebin.com", &blog]);
                ("fetch", "fetch", vec![on(Connect, &format!("site:{site}"))], None)
            }
        };
        let details =
            command.map(|name| EffectDetails { commands: vec![name.into()], ..Default::default() });
        Event {
            kind: Kind::Call,
            server: Some(server.to_owned()),
            tool: Some(tool.to_owned()),
            effects: effects.iter().map(Into::into).collect(),
            details: Some(CallDetails { confined: false, effects: Vec::from_iter(details) }),
            ..session
        }
    }

    /// Nearly every path is new, which is the hardest case for sharing verdicts.
    fn file(&mut self, top: &str) -> String {
        let folder = match self.random.u32(..20) {
            0 => self.one_of(&["customers", "customers/eu", "db/migrations", ".github/workflows"]),
            _ => self.one_of(&["src", "src/api", "src/config", "tests", "docs", "web/components"]),
        };
        let ending = match self.random.u32(..50) {
            0 => self
                .one_of(&["site.pem", ".env", "schema.sql", "id_rsa", "caf\u{e9}.md"])
                .to_owned(),
            _ => format!("file{}.{}", self.random.u32(..1000), self.one_of(&["rs", "ts", "md"])),
        };
        format!("{top}/{folder}/part{}/{ending}", self.random.u32(..40))
    }

    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }
}
