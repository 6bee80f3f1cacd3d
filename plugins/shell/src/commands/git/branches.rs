//! Which branches each verb changes, and what it leaves checked out.
//!
//! The verbs' own tables decide what is `unknown`. The options here only have to find the operands.

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Branches, Effect, NOT_KNOWN};

use crate::checkouts::Place;
use crate::context::Context;
use crate::options::{Options, Order};
use crate::word::Word;

/// A name past this is no branch's, and a fact must not hold content.
const MAX_NAME_BYTES: usize = 255;
const UPSTREAM: &str = "@{upstream}";
/// The host takes this for a commit that is on no branch.
const DETACHED: &str = "HEAD^0";

/// The branches that one change reaches.
#[derive(Clone, Debug)]
pub(super) enum Target {
    Named(String),
    Current,
    All,
    Pushed { remote: Option<String>, source: Option<String> },
}

impl Target {
    pub(super) fn not_known() -> Self {
        Self::Named(NOT_KNOWN.into())
    }

    /// The branch that a ref is, given in full or for short. None for a tag or any other ref.
    pub(super) fn of_ref(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("refs/").unwrap_or(name);
        match rest.strip_prefix("heads/") {
            Some(branch) => Some(Self::named(branch)),
            None if name.starts_with("refs/") || name.starts_with("tags/") => None,
            None => Some(Self::named(name)),
        }
    }

    fn named(name: &str) -> Self {
        let stands_for_another = matches!(name, "HEAD" | "@" | "-") || name.contains("@{");
        if stands_for_another || name.contains('*') {
            return Self::not_known();
        }
        Self::Named(as_fact(Some(name)))
    }

    fn of_word(word: &Word) -> Self {
        word.text().map_or_else(Self::not_known, Self::named)
    }

    /// The effect, once for each branch that this may be by now.
    pub(super) fn put_on(&self, cx: &Context, place: &Place, effect: &Effect) -> Vec<Effect> {
        let which = match self {
            Self::Named(name) => return vec![effect.clone().fact("branch", name)],
            Self::Current => Branches::Current,
            Self::All => Branches::All,
            Self::Pushed { remote, source } => {
                Branches::Pushed { remote: remote.as_deref(), source: source.as_deref() }
            }
        };
        let Some(folder) = &place.folder else {
            return Self::not_known().put_on(cx, place, effect);
        };
        let sequences = cx.report.checkouts.possible(place, &cx.succeeded);
        let ask_host = |sequence: &Vec<String>| {
            let checkouts: Vec<_> = sequence.iter().map(String::as_str).collect();
            effect.clone().branches(folder, &checkouts, which)
        };
        sequences.iter().map(ask_host).collect()
    }
}

/// A change to local branches, and the revision that its commits come from.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    place: Place,
    target: Target,
    from: Option<String>,
}

/// The effect, with the facts of each change that the current command makes.
pub(crate) fn with_changes(cx: &Context, effect: Effect) -> Vec<Effect> {
    if cx.branch_changes.is_empty() {
        return vec![effect];
    }
    let of = |Change { place, target, from }: &Change| {
        let effect = from.iter().fold(effect.clone(), |effect, from| effect.fact("from", from));
        target.put_on(cx, place, &effect)
    };
    cx.branch_changes.iter().flat_map(of).collect()
}

/// What a verb does to the local branches.
#[derive(Default)]
pub(super) struct Outcome {
    changes: Vec<(Target, Option<String>)>,
    pub(super) checks_out: Option<String>,
}

impl Outcome {
    pub(super) fn changes(&self, place: &Place) -> Vec<Change> {
        let change = |(target, from): &(Target, Option<String>)| Change {
            place: place.clone(),
            target: target.clone(),
            from: from.clone(),
        };
        self.changes.iter().map(change).collect()
    }

    fn changing(target: Target, from: Option<String>) -> Self {
        Self { changes: vec![(target, from)], checks_out: None }
    }

    fn checking_out(name: &str) -> Self {
        Self { changes: Vec::new(), checks_out: Some(name.into()) }
    }

    /// Makes or resets a branch, and then checks it out.
    fn starting(branch: &Word, from: Option<&Word>) -> Self {
        let outcome = Self::changing(Target::of_word(branch), from.map(revision));
        Self { checks_out: Some(full_name(branch)), ..outcome }
    }
}

pub(super) fn of(cx: &Context, verb: &str, arguments: &[Word]) -> Outcome {
    let parse = |list| Options::parse(&[list], arguments, Order::Mixed);
    let has = |flags: &[&str]| arguments.iter().any(|word| flags.iter().any(|flag| word.is(flag)));
    let changes_nothing = arguments.len() == 1 && has(&["--abort", "--quit", "--help", "-h"]);
    match verb {
        _ if changes_nothing => Outcome::default(),
        "commit" | "am" | "cherry-pick" | "revert" => Outcome::changing(Target::Current, None),
        "merge" => merge(&parse(MERGE)),
        "rebase" => rebase(&parse(REBASE)),
        "reset" => reset(cx, &parse("--soft --mixed --hard --keep --merge -q|--quiet")),
        "pull" | "fetch" => fetch(verb, &parse(FETCH)),
        "branch" => branch(&parse(BRANCH)),
        "checkout" => checkout(cx, &parse(CHECKOUT)),
        "switch" => switch(&parse(SWITCH)),
        "update-ref" => update_ref(&parse("-m= -d --no-deref --create-reflog --stdin -z")),
        "symbolic-ref" => match &parse("-m= --short -q|--quiet").operands[..] {
            [name, to] if name.is("HEAD") => Outcome::checking_out(&as_fact(to.text())),
            [name, _] => Outcome { changes: on_ref(name, None), checks_out: None },
            _ => Outcome::default(),
        },
        "worktree" => {
            match parse("-b= -B= --reason=").last_of("-b -B").and_then(|it| it.value.as_ref()) {
                Some(branch) => Outcome::changing(Target::of_word(branch), None),
                None => Outcome::default(),
            }
        }
        "stash" => match arguments {
            [verb, name, ..] if verb.is("branch") => Outcome::starting(name, None),
            _ => Outcome::default(),
        },
        "subtree" if has(&["add", "merge", "pull"]) => Outcome::changing(Target::Current, None),
        "bisect" => Outcome::checking_out(NOT_KNOWN),
        _ => Outcome::default(),
    }
}

const MERGE: &str = "-m|--message= -F|--file= -s|--strategy= -X|--strategy-option= --into-name= \
    --cleanup= --continue";
const REBASE: &str = "--onto= -s|--strategy= -X|--strategy-option= -x|--exec= -C= --root \
    --whitespace= --empty= --update-refs --continue --skip -i -r -q -v -f -m -n -k";
const FETCH: &str = "--depth= --deepen= --shallow-since= --shallow-exclude= -j|--jobs= --filter= \
    -s|--strategy= -X|--strategy-option= -o|--server-option= --upload-pack= --refmap= -r -q -v -f -p -t";
const BRANCH: &str = "-d|--delete -D -m|--move -M -c|--copy -C -f|--force -r|--remotes -a|--all \
    -l|--list -v|--verbose -q|--quiet -t|--track=? -u|--set-upstream-to= --unset-upstream \
    --edit-description --contains=? --no-contains=? --merged=? --no-merged=? --points-at= --sort= --format=";
const CHECKOUT: &str =
    "-b= -B= --conflict= --orphan= -d|--detach -t|--track=? -p|--patch -f|--force -q|--quiet -m";
const SWITCH: &str = "-c|--create= -C|--force-create= --conflict= --orphan= -d|--detach -t|--track=? -f|--force -q|--quiet -m";

fn merge(options: &Options) -> Outcome {
    let sources = match &options.operands[..] {
        _ if options.has("--continue") => vec![None],
        [] => vec![Some(UPSTREAM.into())],
        words => words.iter().map(|word| Some(revision(word))).collect(),
    };
    let changes = sources.into_iter().map(|from| (Target::Current, from)).collect();
    Outcome { changes, checks_out: None }
}

fn rebase(options: &Options) -> Outcome {
    let mut operands = options.operands.iter();
    let upstream = if options.has("--root") { None } else { operands.next() };
    let from = match options.value("--onto").or(upstream) {
        None if options.has_any("--root --continue --skip") => None,
        base => Some(base.map_or(UPSTREAM.into(), revision)),
    };
    let mut outcome = match operands.next().filter(|word| !word.is("HEAD")) {
        Some(branch) => Outcome {
            checks_out: Some(as_fact(branch.text())),
            ..Outcome::changing(Target::of_word(branch), from)
        },
        None => Outcome::changing(Target::Current, from),
    };
    if options.has("--update-refs") {
        outcome.changes.push((Target::not_known(), None));
    }
    outcome
}

/// With paths, or with no other commit than `HEAD`, a reset leaves the branch where it is.
fn reset(cx: &Context, options: &Options) -> Outcome {
    match only_revision(cx, options).filter(|word| !word.is("HEAD") && !word.is("@")) {
        Some(word) => Outcome::changing(Target::Current, Some(revision(word))),
        None => Outcome::default(),
    }
}

/// A fetch changes the branch after each colon, and a pull also changes the current one.
fn fetch(verb: &str, options: &Options) -> Outcome {
    let (remote, refspecs) = match options.operands.split_first() {
        Some((remote, refspecs)) => (as_fact(remote.text()), refspecs),
        None => (String::new(), &[][..]),
    };
    let mut changes = Vec::new();
    for refspec in refspecs {
        let text = refspec
            .text()
            .filter(|text| !may_be_url(text))
            .map(|text| text.trim_start_matches('+'));
        let (source, destination) = match text.map(|text| text.split_once(':').ok_or(text)) {
            Some(Ok((source, destination))) => (Some(source), Some(destination)),
            Some(Err(source)) => (Some(source), None),
            None => (None, None),
        };
        // A URL may hold a password, so only a remote's name goes into a fact.
        let from = match source.map(|name| name.trim_start_matches("refs/heads/")) {
            Some(name) if remote == "." => as_fact(Some(name)),
            Some(name) if !remote.contains(['/', ':', '?']) => {
                as_fact(Some(&format!("{remote}/{name}")))
            }
            _ => NOT_KNOWN.into(),
        };
        let target = destination.filter(|name| !name.is_empty()).and_then(Target::of_ref);
        let may_have_colon =
            text.is_none() && (refspec.text().is_some() || refspec.typed.contains(':'));
        let targets = [
            target,
            may_have_colon.then(Target::not_known),
            (verb == "pull").then_some(Target::Current),
        ];
        changes.extend(targets.into_iter().flatten().map(|target| (target, Some(from.clone()))));
    }
    if verb == "pull" && refspecs.is_empty() {
        let from = if matches!(remote.as_str(), "" | "origin") { UPSTREAM } else { NOT_KNOWN };
        changes.push((Target::Current, Some(from.into())));
    }
    if options.values("--refmap").any(|map| !map.is("")) {
        changes.push((Target::not_known(), None));
    }
    Outcome { changes, checks_out: None }
}

fn branch(options: &Options) -> Outcome {
    let each = |words: &[Word]| words.iter().map(|word| (Target::of_word(word), None)).collect();
    let changing_each = |words| Outcome { changes: each(words), checks_out: None };
    match &options.operands[..] {
        _ if options.has("-r") => Outcome::default(),
        // The upstream is where a later pull takes its commits from.
        names if options.has("-u") => {
            let target = names.first().map_or(Target::Current, Target::of_word);
            Outcome::changing(target, options.value("-u").map(revision))
        }
        names if options.has_any("-d -D") => changing_each(names),
        [new] if options.has_any("-m -M") => {
            let mut outcome = Outcome::starting(new, None);
            outcome.changes.push((Target::Current, None));
            outcome
        }
        // The old name may be the current branch's, which then has the new one.
        names @ [_, _] if options.has_any("-m -M") => {
            Outcome { checks_out: Some(NOT_KNOWN.into()), ..changing_each(names) }
        }
        [.., new] if options.has_any("-c -C") => Outcome::changing(Target::of_word(new), None),
        [name, start @ ..] if options.has_only("-f -t -q -v") => {
            Outcome::changing(Target::of_word(name), start.first().map(revision))
        }
        _ => Outcome::default(),
    }
}

fn checkout(cx: &Context, options: &Options) -> Outcome {
    // A name that is both a file and a branch is taken for the branch, which only the host can tell.
    let only = match &options.operands[..] {
        [word] if options.separator != Some(0) && !options.has("-p") => Some(word),
        _ => None,
    };
    let is_surely_paths = |word: &&Word| {
        word.text().is_some_and(|text| text.starts_with(['.', '/', ':']) || text.ends_with('/'))
            || (word.found().is_some() && cx.folder().is_some())
    };
    new_branch(options, "-b -B --orphan").unwrap_or_else(|| {
        match only.filter(|word| !is_surely_paths(word)) {
            Some(word) => Outcome::checking_out(&as_fact(word.text())),
            None => Outcome::default(),
        }
    })
}

fn switch(options: &Options) -> Outcome {
    new_branch(options, "-c -C --orphan").unwrap_or_else(|| match options.operands.first() {
        Some(word) if word.is("-") => Outcome::checking_out("-"),
        Some(word) => Outcome::checking_out(&full_name(word)),
        None => Outcome::default(),
    })
}

/// What the options of `checkout` and `switch` do that make a branch or leave every branch.
fn new_branch(options: &Options, naming: &str) -> Option<Outcome> {
    let start = options.operands.first();
    if let Some(flag) = options.last_of(naming) {
        return Some(Outcome::starting(flag.value.as_ref()?, start));
    }
    if options.has("-t") {
        let tracked = start?
            .text()
            .map(|name| name.trim_start_matches("refs/").trim_start_matches("remotes/"));
        let local =
            tracked.and_then(|name| name.split_once('/')).map(|(_, name)| Word::known(name));
        return Some(Outcome::starting(local.as_ref().or(start)?, start));
    }
    options.has("-d").then(|| Outcome::checking_out(DETACHED))
}

fn update_ref(options: &Options) -> Outcome {
    let changes = match &options.operands[..] {
        [name, rest @ ..] => on_ref(name, rest.first().filter(|_| !options.has("-d"))),
        [] => vec![(Target::not_known(), None)],
    };
    Outcome { changes, checks_out: None }
}

fn on_ref(name: &Word, from: Option<&Word>) -> Vec<(Target, Option<String>)> {
    let target = match name.text() {
        Some("HEAD" | "@") => Some(Target::Current),
        Some(name) => Target::of_ref(name),
        None => Some(Target::not_known()),
    };
    Vec::from_iter(target.map(|target| (target, from.map(revision))))
}

fn only_revision<'a>(cx: &Context, options: &'a Options) -> Option<&'a Word> {
    let [word] = &options.operands[..] else { return None };
    let file = cx.folder().zip(word.text()).map(|(folder, name)| path::join(&folder, name));
    // Git refuses a name that is both a file and a revision, unless `--` follows it.
    let is_file = file.and_then(|file| cx.kind(&file)).is_some_and(|kind| kind != Kind::Missing);
    match options.separator {
        Some(before) => (before == 1).then_some(word),
        None => (!is_file && word.found().is_none()).then_some(word),
    }
}

fn full_name(branch: &Word) -> String {
    match Target::of_word(branch) {
        Target::Named(name) if name != NOT_KNOWN => format!("refs/heads/{name}"),
        _ => NOT_KNOWN.into(),
    }
}

/// A revision as it was typed, but with one spelling for the upstream.
fn revision(word: &Word) -> String {
    match word.text() {
        Some("@{u}") => UPSTREAM.into(),
        text => as_fact(text),
    }
}

/// For a word in a refspec's place, whose parts must not reach a fact.
pub(super) fn may_be_url(text: &str) -> bool {
    text.contains("://") || text.matches(':').count() > 1
}

pub(crate) fn as_fact(text: Option<&str>) -> String {
    // No ref has a colon, and a URL may hold a password.
    let is_odd = |letter: char| letter.is_whitespace() || letter.is_control() || letter == ':';
    let is_name =
        |text: &&str| (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.contains(is_odd);
    text.filter(is_name).unwrap_or(NOT_KNOWN).into()
}
