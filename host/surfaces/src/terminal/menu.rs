//! The choices that a person has besides signing what is proposed. None of them is a default.

use countersign_consent::Result;
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Presentation;
use countersign_consent::text::count;
use countersign_control::Control;
use crossterm::style::Color;

use super::input::ask_letter;
use super::render::Screen;
use super::scopes::in_short;
use super::summary::Importance::{Detail, Essential};
use super::summary::Part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Scope(ScopeKind),
    Deny,
    ReadAll,
    OneByOne,
    Skip,
    SkipTheRest,
}

impl Answer {
    fn letter(self) -> char {
        match self {
            Self::Scope(ScopeKind::Once) => 'o',
            Self::Scope(ScopeKind::Session) => 's',
            Self::Scope(ScopeKind::Similar) => 'm',
            Self::Scope(ScopeKind::Wider) => 'w',
            Self::Scope(ScopeKind::Lease) => 'l',
            Self::Deny => 'd',
            Self::ReadAll => 'v',
            Self::OneByOne => 'e',
            Self::Skip => 'n',
            Self::SkipTheRest => 'q',
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Scope(kind) => kind.word(),
            Self::Deny => "deny",
            Self::ReadAll => "view in full",
            Self::OneByOne => "decide each one",
            Self::Skip => "next",
            Self::SkipTheRest => "skip the rest",
        }
    }
}

pub(super) struct Menu {
    /// Each scope, with what it would allow.
    scopes: Vec<(ScopeKind, String)>,
    others: &'static [Answer],
}

impl Menu {
    pub(super) fn for_one(
        control: &Control,
        request: &Presentation,
        others: &'static [Answer],
    ) -> Self {
        let scopes = request.choices.iter().map(|choice| {
            // This is only a hint. The calls are listed before signing, and a failure then stops it.
            let released = control.approvals.would_release(&request.approval_id, &choice.scope);
            let hint = match released.map_or(0, |released| released.len()) {
                0 => String::new(),
                number => format!(" (releases {})", count(number, "call")),
            };
            (choice.kind, format!("{}{hint}", in_short(choice)))
        });
        Self { scopes: scopes.collect(), others }
    }

    pub(super) fn for_several(requests: &[&Presentation]) -> Self {
        let scope = |&kind: &ScopeKind| {
            let text = match requests.iter().filter(|it| it.choice(kind).is_some()).count() {
                0 => return None,
                all if all == requests.len() => format!("for all {all}"),
                some => format!("for the {some} where it is offered, and once for the rest"),
            };
            Some((kind, text))
        };
        let others = &[Answer::Deny, Answer::OneByOne, Answer::ReadAll];
        Self { scopes: ScopeKind::ALL.iter().filter_map(scope).collect(), others }
    }

    pub(super) fn rows(&self, screen: &Screen) -> Vec<Vec<String>> {
        let scope = |(kind, text): &(ScopeKind, String)| {
            let letter = Answer::Scope(*kind).letter();
            screen.rows(&format!("[{letter}]"), Some(Color::Cyan), &format!("{kind}: {text}"))
        };
        let others = self.others.iter().map(|it| format!("[{}] {}", it.letter(), it.words()));
        let others = screen.rows("or", None, &others.collect::<Vec<_>>().join("  "));
        self.scopes.iter().map(scope).chain([others]).collect()
    }

    pub(super) fn beneath(&self, request: &Presentation, screen: &Screen) -> Vec<Part> {
        let choices = self.rows(screen).into_iter().map(|rows| Essential.part(rows));
        [Detail.part(screen.agents_suggestion(request))].into_iter().chain(choices).collect()
    }

    pub(super) fn ask(&self) -> Result<Answer> {
        let scopes = self.scopes.iter().map(|(kind, _)| Answer::Scope(*kind));
        let answers = scopes.chain(self.others.iter().copied());
        let answers: Vec<_> = answers.map(|answer| (answer.letter(), answer)).collect();
        ask_letter("Type a letter, then Enter: ", &answers)
    }
}
