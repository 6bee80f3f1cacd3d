//! Searching a call that no plugin understands, or that runs a program, for paths that it may not touch.

use std::collections::BTreeSet;

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::facts::Facts;
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal};
use countersign_disk::paths::{self, Kind};
use percent_encoding::percent_decode_str;

use crate::evaluator::{EffectEvaluator, state_directory};
use crate::ruling::Ruling;
use crate::safeguards::Safeguard;

const MAX_PATHS: usize = 4096;
const MAX_PATH_BYTES: usize = 4096;
/// Words in an argument's name which say that even a bare word in it is a path.
const PATH_WORDS: [&str; 12] = [
    "path", "file", "dir", "folder", "src", "source", "dest", "target", "cwd", "root", "repo",
    "location",
];
/// A rule that forbids this path too is about an action as a whole, and says nothing of any path.
const ANY_PATH: &str = "/any-path";

/// The refusal, with its rules, of the first path in the arguments that is forbidden. Nobody knows
/// what the call would do there, so a `forbid` of any action counts. Relative paths are tried from
/// each of `bases`.
pub(crate) fn forbidden_path(
    evaluator: &EffectEvaluator,
    arguments: &Json,
    bases: &[String],
) -> Option<(Refusal, Vec<String>)> {
    let mut strings = BTreeSet::new();
    collect(arguments, false, &mut strings);
    let candidates: Vec<_> = strings
        .into_iter()
        .flat_map(|(text, is_named_path)| places(evaluator, text, is_named_path, bases))
        .take(MAX_PATHS + 1)
        .collect();
    first_forbidden(evaluator, &candidates, &[], &Facts::default())
}

/// Makes the ruling on an opaque command as strict as policy is about the paths that its words could name.
pub(crate) fn check_mentions(
    evaluator: &EffectEvaluator,
    mentions: &[String],
    ruling: &mut Ruling,
) {
    let roots = &evaluator.request.paths.roots;
    let facts = ruling.need.effect.facts.clone();
    let spelled = mentions.iter().take(MAX_PATHS + 1);
    let candidates: Vec<_> =
        spelled.flat_map(|path| places(evaluator, path, true, &["/".to_owned()])).collect();
    if let Some((refusal, rules)) = first_forbidden(evaluator, &candidates, roots, &facts) {
        return ruling.refuse(refusal, rules);
    }
    ruling.reads_secret |=
        candidates.iter().any(|(typed, real)| why_secret(evaluator, typed, real, &facts).is_some());
    for (typed, real) in &candidates {
        if let Some(why) = needs_signature(evaluator, typed, real, &facts) {
            return ruling.require_signature(format!("it names {} ({why})", quoted(real)));
        }
    }
}

/// Why reading or changing this path would be signed each time, if it is a secret or a rule singles it
/// out. A protected file does not count, since programs are mostly given those to read.
fn needs_signature(
    evaluator: &EffectEvaluator,
    typed: &str,
    real: &str,
    facts: &Facts,
) -> Option<String> {
    if let Some(why) = why_secret(evaluator, typed, real, facts) {
        return Some(why);
    }
    [Category::Read, Category::Update].into_iter().find_map(|category| {
        let insists = |path, typed| {
            evaluator.by_rules(&on_path(category, path, typed, facts), false).0.insists
        };
        let is_general = |why: &String| {
            general_places(&evaluator.request.paths.roots).any(|it| insists(it, None).contains(why))
        };
        insists(real, Some(typed)).into_iter().find(|why| !is_general(why))
    })
}

fn why_secret(
    evaluator: &EffectEvaluator,
    typed: &str,
    real: &str,
    facts: &Facts,
) -> Option<String> {
    if evaluator.kind_at(real) != Kind::File {
        return None;
    }
    let read = on_path(Category::Read, real, Some(typed), facts);
    let (_, why) = evaluator.safeguards(&read.clone().into()).into_iter().next()?;
    (!evaluator.lifts(Safeguard::Secret, &read)).then_some(why)
}

fn on_path(category: Category, real: &str, typed: Option<&str>, facts: &Facts) -> Effect {
    let effect = Effect::new(category, Some(Resource::Path(real.to_owned())), Extent::Itself);
    Effect { typed: typed.map(str::to_owned), facts: facts.clone(), ..effect }
}

fn general_places(roots: &[String]) -> impl Iterator<Item = &str> {
    roots.iter().map(String::as_str).chain([ANY_PATH])
}

/// Each candidate is a path as it is spelled and as it really is. A rule that also forbids one of `roots`
/// says nothing about a candidate, unless it is about reading.
fn first_forbidden(
    evaluator: &EffectEvaluator,
    candidates: &[(String, String)],
    roots: &[String],
    facts: &Facts,
) -> Option<(Refusal, Vec<String>)> {
    if candidates.len() > MAX_PATHS {
        let limit =
            "a call that no plugin knows may name 4,096 paths at most; split it into smaller ones";
        return Some((Reason::TooManyEffects.because(limit), Vec::new()));
    }
    let forbids = |category, real: &str, typed: Option<&str>| {
        Some(evaluator.evaluate(&on_path(category, real, typed, facts).into()))
            .filter(Ruling::is_forbidden)
    };
    for (typed, real) in candidates {
        if evaluator.is_in_state_directory(real) {
            return Some((state_directory(), Vec::new()));
        }
        for category in [
            Category::Read,
            Category::Create,
            Category::Update,
            Category::Delete,
            Category::Unknown,
        ] {
            let Some(ruling) = forbids(category, real, Some(typed)) else { continue };
            let roots = if category == Category::Read { &[] } else { roots };
            let is_general = general_places(roots).any(|place| {
                forbids(category, place, None).is_some_and(|general| general.rules == ruling.rules)
            });
            if let Some(Refusal { reason, detail }) = ruling.refusal.filter(|_| !is_general) {
                let detail = format!("the arguments name {}, and {detail}", quoted(typed));
                return Some((reason.because(detail), ruling.rules));
            }
        }
    }
    None
}

/// Every string in the value, keys too, and whether its argument's name says that it is a path.
fn collect<'a>(value: &'a Json, is_named_path: bool, strings: &mut BTreeSet<(&'a str, bool)>) {
    match value {
        Json::String(text) => drop(strings.insert((text, is_named_path))),
        Json::Array(items) => items.iter().for_each(|item| collect(item, is_named_path, strings)),
        Json::Object(members) => {
            for (key, member) in members {
                strings.insert((key, false));
                collect(
                    member,
                    PATH_WORDS.iter().any(|word| key.to_lowercase().contains(word)),
                    strings,
                );
            }
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

/// The places that a string could name, each as it is spelled and as it really is.
fn places(
    evaluator: &EffectEvaluator,
    text: &str,
    is_named_path: bool,
    bases: &[String],
) -> Vec<(String, String)> {
    let context = &evaluator.request.paths;
    let mut found = Vec::new();
    if text.is_empty() || text.len() > MAX_PATH_BYTES {
        return found;
    }
    for spelling in spellings(text) {
        let is_rooted = spelling.starts_with(['/', '~']);
        let looks_like_path = spelling.contains(['/', '.']) && !spelling.contains("://");
        if !(is_rooted || is_named_path || looks_like_path) {
            continue;
        }
        for base in bases.iter().take(if is_rooted { 1 } else { bases.len() }) {
            let Some(whole) = paths::absolute(&spelling, Some(base), context.home.as_deref())
            else {
                continue;
            };
            // Servers differ on whether `..` is taken before or after a link, so both are tried.
            for path in BTreeSet::from([paths::normalize(&whole), whole]) {
                let Ok(facts) = paths::real(&*context.files, &path) else { continue };
                let is_prose = !is_rooted
                    && !is_named_path
                    && spelling.contains(char::is_whitespace)
                    && facts.kind == Kind::Missing;
                found.extend((!is_prose).then(|| (paths::normalize(&path), facts.real)));
            }
        }
    }
    found
}

/// The string as a path. A `file:` URI gives each path that some server would make of it.
fn spellings(text: &str) -> BTreeSet<String> {
    let trimmed = text.trim();
    let Some((_, rest)) =
        trimmed.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file:"))
    else {
        return BTreeSet::from([text.to_owned(), trimmed.to_owned()]);
    };
    let without_host =
        rest.trim_start_matches('/').split_once('/').map(|(_, path)| format!("/{path}"));
    let has_host = rest.trim_start_matches('/').to_lowercase().starts_with("localhost/")
        || (rest.starts_with("//") && !rest.starts_with("///"));
    let forms = [
        Some(rest.to_owned()),
        rest.strip_prefix("//").map(str::to_owned),
        without_host.filter(|_| has_host),
    ];
    let variants = |path: String| {
        let bare = path.split(['?', '#']).next().unwrap_or_default();
        [percent_decode_str(bare).decode_utf8_lossy().into_owned(), path]
    };
    forms.into_iter().flatten().flat_map(variants).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_uri_gives_every_path_that_a_server_could_open() {
        for uri in [
            "file:///w/a%20b",
            "FILE://localhost/w/a b",
            "file:////localhost/w/a%20b?x",
            " file:/w/a b",
        ] {
            assert!(spellings(uri).iter().any(|path| paths::normalize(path) == "/w/a b"), "{uri}");
        }
        assert!(!spellings("file:///w/a").contains("/a"));
    }
}
