//! What a replay found, as JSON and as text.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::effect::Extent;
use countersign_consent::text::{count, excerpt, listed};
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::audit::{Entry, Event};
use countersign_policy::LoosenedRule;
use serde::Serialize;

use crate::change::{Change, Direction};

const MAX_EXAMPLES: usize = 3;
const MAX_SHOWN_EFFECTS: usize = 3;
const MAX_SHOWN_CHARS: usize = 200;

#[derive(Serialize)]
pub struct Replay {
    pub entries: usize,
    /// Those that were compared. A call that asked and then ran is one call.
    pub calls: usize,
    pub easier: usize,
    pub harder: usize,
    pub unchanged: usize,
    /// The harder ones and then the easier ones, each with the largest first.
    groups: Vec<Group>,
    not_judged: Gaps,
    /// The loosened rules that did not make any logged call easier.
    loosened_rules: Vec<LoosenedRule>,
    /// How many calls were put to Cedar. The others shared the verdict of one of those.
    #[serde(skip)]
    pub evaluated: usize,
}

#[derive(Serialize)]
struct Group {
    #[serde(flatten)]
    change: Change,
    calls: usize,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Example {
    seq: u64,
    time: Moment,
    actor: Option<String>,
    server: String,
    tool: String,
    effects: Vec<String>,
}

/// What the export does not say, by the number of calls or entries that it affects.
#[derive(Serialize)]
struct Gaps {
    missing_entries: usize,
    without_effects: usize,
    without_facts: usize,
    folder_contents: usize,
    unexplained_refusals: usize,
}

/// A report that is still being added to.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) entries: usize,
    pub(crate) without_effects: usize,
    pub(crate) unexplained_refusals: usize,
    calls: usize,
    without_facts: usize,
    folder_contents: usize,
    groups: BTreeMap<Change, (usize, Vec<Example>)>,
}

impl Totals {
    pub(crate) fn add(&mut self, entry: &Entry, change: Option<Change>) {
        let event = &entry.event;
        self.calls += 1;
        self.without_facts += usize::from(event.details.is_none());
        self.folder_contents += usize::from(is_on_folder(event));
        let Some(change) = change else { return };
        let (calls, examples) = self.groups.entry(change).or_default();
        *calls += 1;
        if examples.len() < MAX_EXAMPLES {
            let example = Example::of(entry);
            if examples
                .iter()
                .all(|it| (&it.tool, &it.effects) != (&example.tool, &example.effects))
            {
                examples.push(example);
            }
        }
    }

    pub(crate) fn finish(
        self,
        last_entry: u64,
        evaluated: usize,
        mut loosened_rules: Vec<LoosenedRule>,
    ) -> Replay {
        let Self { entries, calls, without_effects, without_facts, .. } = self;
        let group = |(change, (calls, examples))| Group { change, calls, examples };
        let mut groups: Vec<_> = self.groups.into_iter().map(group).collect();
        groups.sort_by_key(|group| (group.change.direction, std::cmp::Reverse(group.calls)));
        let going = |way| groups.iter().filter(move |group| group.change.direction == way);
        loosened_rules.retain(|LoosenedRule { rule, change }| {
            going(Direction::Easier).all(|Group { change: found, .. }| {
                !if change.is_addition() { &found.new_rules } else { &found.old_rules }
                    .contains(rule)
            })
        });
        let [easier, harder] = [Direction::Easier, Direction::Harder]
            .map(|way| going(way).map(|group| group.calls).sum::<usize>());
        let not_judged = Gaps {
            missing_entries: usize::try_from(last_entry)
                .unwrap_or(usize::MAX)
                .saturating_sub(entries),
            without_effects,
            without_facts,
            folder_contents: self.folder_contents,
            unexplained_refusals: self.unexplained_refusals,
        };
        let unchanged = calls - easier - harder;
        Replay {
            entries,
            calls,
            easier,
            harder,
            unchanged,
            groups,
            not_judged,
            loosened_rules,
            evaluated,
        }
    }
}

fn is_on_folder(event: &Event) -> bool {
    event.effects.iter().any(|effect| {
        effect.extent == Extent::Subtree
            && effect.resource.as_ref().is_some_and(|it| it.as_path().is_some())
    })
}

impl Example {
    fn of(Entry { seq, time, event, .. }: &Entry) -> Self {
        Self {
            seq: *seq,
            time: *time,
            actor: event.actor.clone(),
            server: event.server.clone().unwrap_or_default(),
            tool: event.tool.clone().unwrap_or_default(),
            effects: event.effects.iter().map(ToString::to_string).collect(),
        }
    }

    fn line(&self) -> String {
        let shown = self.effects.iter().take(MAX_SHOWN_EFFECTS);
        let mut effects: Vec<_> = shown.map(|effect| excerpt(effect, MAX_SHOWN_CHARS)).collect();
        let more = self.effects.len() - effects.len();
        effects.extend((more > 0).then(|| format!("{more} more")));
        format!("  entry {}, {}/{}: {}", self.seq, self.server, self.tool, effects.join("; "))
    }
}

impl Gaps {
    fn lines(&self) -> impl Iterator<Item = String> {
        let gaps = [
            ("Entries that are missing from the export", self.missing_entries),
            ("Calls that were refused before their effects were known", self.without_effects),
            ("Calls from an earlier release, which logged no facts", self.without_facts),
            ("Calls on a whole folder, whose files are not logged", self.folder_contents),
            ("Forbidden calls that the old policy does not explain", self.unexplained_refusals),
        ];
        let present = gaps.into_iter().filter(|(_, number)| *number > 0);
        present.map(|(what, number)| format!("  {what}: {number}"))
    }
}

impl Replay {
    /// The report as text. The lines quote the log and the rules, so the caller must escape them.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = section("These could not be judged in full:", self.not_judged.lines());
        let rules = self.loosened_rules.iter().map(|rule| format!("  {rule}"));
        lines.extend(section(
            "These changes made no logged call easier, but may make others so:",
            rules,
        ));
        // What matters most comes last, where a terminal leaves it in view.
        for Group { change, calls, examples } in &self.groups {
            let word = change.direction.word().to_uppercase();
            lines.push(format!("{word} {}: {}", count(*calls, "call"), change.change));
            lines.push(format!("  - {}", names(&change.old_rules)));
            lines.push(format!("  + {}", names(&change.new_rules)));
            lines.extend(examples.iter().map(Example::line));
            lines.push(String::new());
        }
        lines.extend((self.calls == 0).then(|| "There are no calls to compare.".to_owned()));
        let Self { harder, unchanged, .. } = self;
        let easier = count(self.easier, "call");
        lines.push(format!("{easier} easier, {harder} harder, {unchanged} unchanged."));
        lines
    }

    /// A refusal if any call became easier.
    pub fn outcome(&self) -> Result<()> {
        let detail = format!("{} became easier", count(self.easier, "call"));
        ensure!(self.easier == 0, Reason::CheckFailed, detail);
        Ok(())
    }
}

fn section(heading: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() {
        lines
    } else {
        [vec![heading.into()], lines, vec![String::new()]].concat()
    }
}

fn names(rules: &BTreeSet<String>) -> String {
    if rules.is_empty() { "no rule".to_owned() } else { listed(rules) }
}
