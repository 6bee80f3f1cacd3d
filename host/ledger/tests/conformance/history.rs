//! Searching the audit log, and saying who signed.

use countersign_consent::Reason;
use countersign_consent::decide::Cover;
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::signed::Channel;
use countersign_ledger::audit::{Entry, Filter, Found};
use countersign_ledger::{Executor, Identity, Receipt, RefusedCall};
use fastrand::Rng;

use crate::host::{Call, read, recorded, write};
use crate::person::{Person, on_each_backend};

/// Enough that an implementation which indexes in batches has some entries in an index, and some not.
const ENTRIES: usize = 2200;

const NAMES: &[&str] = &[
    "src",
    "src-old",
    "Src",
    "a",
    "b",
    "ab",
    "old.rs",
    "bold.rs",
    "README.md",
    "100%",
    "a_b",
    "a*",
    "\"q\"",
    "it's",
    "<b>",
    "NOT",
    "a OR b",
    "nul\0l",
    "back\\slash",
    "line\nbreak",
    "Straße",
    "ΟΔΟΣ",
    "cafe\u{301}",
    "日本語",
    "İ",
    "\u{202e}txt",
    "👩‍💻",
];
const OTHER_RESOURCES: &[&str] = &[
    "/",
    "item:work",
    "item:work/src",
    "item:work/src/old.rs",
    "item:workshop/a",
    "site:docs.rs",
    "site:api.docs.rs:8080",
    "site:mydocs.rs",
    "command:cargo",
    "command:cargo test",
    "command:cargo-deny",
];
const ACTORS: &[&str] = &["claude", "Claude", "claude-2", "codex"];
const SERVERS: &[&str] = &["fs", "fs2", "shell"];
const WORDS: &[&str] = &[
    "%", "_", "*", "\"", "'", "\\", "\0", "\\u202e", "STRASSE", "οδος", "CAFÉ", "readme", "本",
    "e", "/", ":", "kind", "seq", "sha256", "null", "se_", "gr_", "Allowed", "change", "zzz",
    "a*b", "(",
];

fn pick<'a>(rng: &mut Rng, from: &[&'a str]) -> &'a str {
    from[rng.usize(..from.len())]
}

fn segments(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| pick(rng, NAMES)).collect::<Vec<_>>().join("/")
}

fn resource(rng: &mut Rng) -> Resource {
    match rng.u8(..5) {
        0 => pick(rng, OTHER_RESOURCES).to_owned().try_into().unwrap(),
        _ => Resource::Path(format!("/{}", segments(rng, 3))),
    }
}

/// Logs calls of every outcome, by several agents, on awkward names.
fn fill(person: &Person, rng: &mut Rng) {
    let host = person.host();
    for number in 0..ENTRIES {
        let effect = |rng: &mut Rng| {
            let extent = if rng.u8(..8) == 0 { Extent::Subtree } else { Extent::Itself };
            let category = Category::ALL[rng.usize(..Category::ALL.len())];
            Effect::new(category, (rng.u8(..10) > 0).then(|| resource(rng)), extent)
        };
        let mut effects: Vec<_> = (0..rng.u8(..3)).map(|_| effect(rng)).collect();
        if let Some(effect) = effects.first_mut().filter(|_| number % 10 == 2) {
            effect.facts.insert("to", if number % 20 == 2 { "Ana@example.com" } else { "Straße" });
        }
        if number == 500 {
            let path = Resource::Path(format!("/huge/{}", "x".repeat(40_000)));
            effects.push(Effect::new(Category::Read, Some(path), Extent::Itself));
        }
        if number % 4 == 1 {
            let executor = if rng.bool() { Executor::Host } else { Executor::Client };
            host.runs(&Call { executor, ..read(&format!("/{}", segments(rng, 3))) });
            continue;
        }
        let who = Identity { actor: pick(rng, ACTORS).to_owned(), token: None, agent_token: None };
        let reason = if rng.bool() { Reason::StoreBusy } else { Reason::PluginFailed };
        let (server, tool) = (Some(pick(rng, SERVERS)), pick(rng, NAMES));
        let call = RefusedCall { server, tool, effects: &effects, details: None, reason };
        host.ledger.record_refusal(&who, &call).unwrap();
    }
}

fn any_filter(rng: &mut Rng, log: &[Entry]) -> Filter {
    let mut filter = Filter::default();
    for _ in 0..rng.u8(1..=3) {
        let entry = &log[rng.usize(..log.len())];
        match rng.u8(..13) {
            0 | 1 => filter.text += &format!(" {}", pick(rng, WORDS)),
            2 => filter.text += &format!(" {}", segments(rng, 2).to_uppercase()),
            3 => filter.actor = Some(pick(rng, ACTORS).to_owned()),
            4 => filter.server = Some(pick(rng, SERVERS).to_owned()),
            5 => filter.session.clone_from(&entry.event.session),
            6 | 7 => filter.resource = Some(resource(rng)),
            8 => filter.file_name = Some(segments(rng, 2)),
            9 => {
                let outcomes = ["allowed", "released", "refused", "store-busy", "allow"];
                filter.outcome = Some(pick(rng, &outcomes).to_owned());
            }
            10 => filter.since = Some(entry.time),
            11 => filter.until = Some(entry.time),
            _ => filter.last_entry = Some([0, 1023, 1024, 1025, 2048, entry.seq][rng.usize(..6)]),
        }
    }
    Filter { limit: [None, Some(0), Some(1), Some(40)][rng.usize(..4)], ..filter }
}

/// The whole log, by way of an export, which no index has a part in.
fn exported(person: &Person) -> Vec<Entry> {
    let mut export = Vec::new();
    person.ledger.export_audit(&mut export).unwrap();
    let entry = |line: &str| {
        let mut line: serde_json::Value = serde_json::from_str(line).unwrap();
        serde_json::from_value(line["entry"].take()).unwrap()
    };
    String::from_utf8(export).unwrap().lines().skip(1).map(entry).collect()
}

fn scan<'a>(log: &'a [Entry], filter: &Filter) -> Vec<&'a Entry> {
    let matches: Vec<_> = log.iter().filter(|entry| filter.matches(entry)).collect();
    matches[matches.len().saturating_sub(filter.limit.unwrap_or(usize::MAX))..].to_vec()
}

#[test]
fn a_search_finds_exactly_what_a_scan_finds() {
    on_each_backend(|person| {
        let mut rng = Rng::with_seed(14);
        person.grant("/src");
        fill(person, &mut rng);
        let log = exported(person);
        let word = |text: &&str| Filter { text: (*text).to_owned(), ..Filter::default() };
        let place = |text: &&str| Filter {
            resource: Some((*text).to_owned().try_into().unwrap()),
            ..Filter::default()
        };
        let mut filters: Vec<_> = ["huge", "STRASSE", "\0", "e"].iter().map(word).collect();
        for fact in ["to=ana@", "@EXAMPLE.com", "to=strasse"].iter().map(word) {
            assert!(!scan(&log, &fact).is_empty(), "{fact:?}");
            filters.push(fact);
        }
        filters.extend(OTHER_RESOURCES.iter().map(place));
        filters.extend((0..120).map(|_| any_filter(&mut rng, &log)));
        let mut fruitful = 0;
        for filter in &filters {
            let (found, expected) =
                (person.ledger.audit_entries(filter).unwrap(), scan(&log, filter));
            assert!(found.iter().eq(expected), "{filter:?}");
            fruitful += usize::from(!found.is_empty());
        }
        assert!(fruitful > filters.len() / 3, "only {fruitful} searches found anything");
    });
}

#[test]
fn search_text_is_only_text() {
    on_each_backend(|person| {
        let host = person.host();
        let names =
            ["100%", "1000", "a_b", "a-b", "a*", "\"q\"", "q", "x\0y", "Straße", "cafe\u{301}"];
        for name in names {
            host.runs(&read(&format!("/w/{name}")));
        }
        let finds = |filter: Filter| {
            let entries = person.ledger.audit_entries(&filter).unwrap().into_iter();
            let paths = entries.filter_map(|mut entry| entry.event.effects.pop()?.resource);
            paths.map(|path| path.to_string().replace("/w/", "")).collect::<Vec<_>>().join(" ")
        };
        for (text, expected) in [
            ("/w/100%", "100%"),
            ("/a_b", "a_b"),
            ("a*", "a*"),
            ("\"q\"", "\"q\""),
            ("\0", "x\0y"),
            ("STRASSE", "Straße"),
            ("CAF\u{c9}", "cafe\u{301}"),
            ("  /A-B \t READ ", "a-b"),
            ("a-b OR a_b", ""),
            ("' OR 1=1 --", ""),
            // These are in the stored JSON, but are no part of what an entry says.
            ("prev", ""),
            ("u0000", ""),
        ] {
            assert_eq!(finds(Filter { text: text.to_owned(), ..Filter::default() }), expected);
        }
        for (name, expected) in [("q", "q"), ("w/q", "q"), ("100", ""), ("b", ""), ("Q", "")] {
            let file_name = Some(name.to_owned());
            assert_eq!(finds(Filter { file_name, ..Filter::default() }), expected);
        }
    });
}

#[test]
fn an_entry_names_its_covers_and_who_signed_them_however_long_ago() {
    on_each_backend(|person| {
        let grant = person.grant("/w");
        let host = person.host();
        let asked = write("/elsewhere/a");
        let id = host.request(&asked);
        person.approve(&id);
        for _ in 0..1100 {
            host.runs(&read("/filler"));
        }
        let approved = recorded(host.spend(&asked, &host.approved(&asked))).entry();
        host.ledger.receipt(approved, Receipt::Done).unwrap();
        let granted = recorded(host.under(&read("/w/b"), Cover::Timed(grant.clone()))).entry();

        let found = |seq| -> Found {
            let filter = Filter { last_entry: Some(seq), limit: Some(1), ..Filter::default() };
            person.ledger.search_audit(&filter).unwrap().remove(0)
        };
        let (decision, made) = (&person.logged("approved")[0], &person.logged("timed")[0]);
        for (seq, cover, signature) in [
            (approved, Cover::Approval(id.clone()), decision),
            (approved + 1, Cover::Approval(id), decision),
            (granted, Cover::Timed(grant), made),
        ] {
            let Found { signed_by, covered_by, .. } = found(seq);
            assert_eq!(covered_by.len(), 1);
            assert_eq!((&covered_by[0].cover, &covered_by[0].signed_by), (&cover, &signed_by));
            assert_eq!(signed_by, found(signature.seq).signed_by);
            let signer = signed_by.unwrap();
            assert_eq!((signer.key, signer.surface), (person.key.public().id(), Channel::Cli));
            assert_eq!((signer.entry, signer.time), (signature.seq, signature.time));
        }
        let waived = found(approved - 1);
        assert_eq!((waived.signed_by, &waived.covered_by[0].cover), (None, &Cover::Waiver));
        assert_eq!(found(person.logged("asked")[0].seq).signed_by, None);
    });
}
