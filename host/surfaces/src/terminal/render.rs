//! A presentation as lines of text.
//!
//! A terminal keeps the end of its output in view, so bulk comes first, and what a person must see when
//! they sign comes last: who wants what, the recipients, the effects and the scope.

use std::io::IsTerminal;

use countersign_consent::effect::Category;
use countersign_consent::presentation::{Choice, LineKind, Presentation, ShownDiff, Value};
use countersign_consent::text::{count, listed};
use crossterm::style::{Attribute, Color, ContentStyle, Stylize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const MAX_CODE_LINES: usize = 20;
const MAX_ROWS_OF_CODE_LINE: usize = 8;
const MAX_DIFF_LINES: usize = 40;
const MAX_EFFECT_LINES: usize = 6;
/// The width of the column of labels.
const INDENT: usize = 11;

pub struct Screen {
    width: usize,
    colour: bool,
    /// Whether nothing is shortened.
    in_full: bool,
}

/// The text, cut to a width with an ellipsis if it is wider.
pub fn shorten(text: &str, width: usize) -> String {
    let mut used = 0;
    let too_wide = text.char_indices().find(|(_, c)| {
        used += c.width().unwrap_or(0).max(1);
        used >= width
    });
    match too_wide {
        Some((end, c)) if end + c.len_utf8() < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

/// Keeps both ends, because a path's last name matters as much as its first.
pub(crate) fn shorten_middle(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    shorten(text, width / 2)
        + reversed(&shorten(&reversed(text), width / 2)).trim_start_matches('…')
}

impl Screen {
    pub fn of(stream: &impl IsTerminal, in_full: bool) -> Self {
        let columns = crossterm::terminal::size().ok().filter(|_| stream.is_terminal());
        let width =
            columns.map(|(columns, _)| usize::from(columns)).filter(|columns| *columns >= 40);
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { width: width.unwrap_or(80), colour: stream.is_terminal() && wants_colour, in_full }
    }

    fn paint(&self, text: &str, style: ContentStyle) -> String {
        if self.colour { style.apply(text).to_string() } else { text.to_owned() }
    }

    pub fn bold(&self, text: &str) -> String {
        self.paint(text, ContentStyle::new().attribute(Attribute::Bold))
    }

    pub fn dim(&self, text: &str) -> String {
        self.paint(text, ContentStyle::new().attribute(Attribute::Dim))
    }

    pub fn tinted(&self, text: &str, colour: Color) -> String {
        self.paint(text, ContentStyle::new().with(colour))
    }

    /// A labelled row. The text is wrapped and indented here, because if the terminal wrapped it,
    /// padding in untrusted text could imitate another row.
    pub fn row(&self, label: &str, colour: Option<Color>, text: &str) -> String {
        let padded =
            format!("  {label}{} ", " ".repeat((INDENT - 3).saturating_sub(label.width())));
        let mut out =
            colour.map_or_else(|| self.dim(&padded), |colour| self.tinted(&padded, colour));
        let (mut used, room) = (padded.width(), self.width - INDENT);
        let pieces = text.split_inclusive(' ').flat_map(|word| {
            let whole = word.width() <= room;
            word.split_inclusive(move |_| !whole)
        });
        for piece in pieces {
            if used + piece.width() > self.width {
                out += &format!("\n{:INDENT$}", "");
                used = INDENT;
            }
            out += piece;
            used += piece.width();
        }
        out
    }

    /// Renders a value in at most `lines` lines. A longer one is shortened and shown with its size
    /// and digest.
    fn value(&self, value: &Value, lines: usize, cut: &mut bool) -> String {
        let name = if self.in_full { value.name.clone() } else { shorten(&value.name, 24) };
        let room = lines * (self.width - INDENT) - name.width().saturating_sub(INDENT - 3).min(16);
        let excerpt = shorten(&value.text, room);
        if self.in_full || (excerpt == value.text && name == value.name) {
            return self.row(&name, None, &value.text);
        }
        *cut = true;
        let mark = format!("[shortened: {} bytes, {}]", value.bytes, value.digest.short());
        format!(
            "{}\n{:INDENT$}{}",
            self.row(&name, None, &excerpt),
            "",
            self.tinted(&mark, Color::Yellow)
        )
    }

    /// Renders a command or a patch. Each of its lines is numbered, so that none can imitate another row.
    fn code(&self, request: &Presentation, cut: &mut bool) -> Vec<String> {
        let (shown, room) = match self.in_full {
            true => (usize::MAX, usize::MAX),
            false => (MAX_CODE_LINES, MAX_ROWS_OF_CODE_LINE * (self.width - INDENT)),
        };
        let mut rows = Vec::new();
        for (label, line) in request.labelled_code().take(shown) {
            let line = line.plain();
            let text = shorten_middle(&line, room);
            *cut |= text != line;
            rows.push(self.row(&label, None, &text));
        }
        if let hidden @ 1.. = request.code.len().saturating_sub(shown) {
            *cut = true;
            rows.push(self.row("", None, &format!("[and {}]", count(hidden, "more line"))));
        }
        rows
    }

    /// Renders a diff, and sets `cut` if anything was left out.
    pub fn diff(&self, diff: &ShownDiff, cut: &mut bool) -> String {
        let all: Vec<_> = diff.lines.iter().filter(|line| self.in_full || !line.folded).collect();
        let shown = if self.in_full { all.len() } else { MAX_DIFF_LINES };
        let mut lines = vec![format!("{}  {}", self.bold(&diff.path), diff.summary)];
        lines.extend(diff.notes.iter().map(|note| format!("  {note}")));
        for line in all.iter().take(shown) {
            let (kind, whole) = (line.kind, &line.text.plain());
            let text = if self.in_full { whole.clone() } else { shorten(whole, self.width - 4) };
            *cut |= text != *whole;
            lines.push(match kind {
                LineKind::Added => self.tinted(&format!("  + {text}"), Color::Green),
                LineKind::Removed => self.tinted(&format!("  - {text}"), Color::Red),
                LineKind::Context => format!("    {text}"),
                LineKind::Note => self.dim(&format!("  {text}")),
            });
        }
        if let hidden @ 1.. = all.len().saturating_sub(shown) {
            *cut = true;
            lines.push(self.tinted(&format!("  [shortened: {hidden} more lines]"), Color::Yellow));
        }
        lines.join("\n")
    }

    pub fn request(&self, request: &Presentation) -> String {
        let mut cut = false;
        let mut out: Vec<String> =
            request.diffs.iter().map(|diff| self.diff(diff, &mut cut) + "\n").collect();
        out.push(self.bold(if request.arguments.is_empty() {
            "No arguments"
        } else {
            "Arguments"
        }));
        // Put short arguments, such as recipients, last, where they are nearest to the prompt.
        let mut arguments: Vec<_> = request.arguments.iter().collect();
        arguments.sort_by_key(|value| value.text.len() <= self.width);
        out.extend(arguments.iter().map(|value| self.value(value, 2, &mut cut)));

        out.push(format!("\n{}", self.bold(&request.headline)));
        let mut limited = |text: &str, lines: usize| {
            let shown = if self.in_full {
                text.to_owned()
            } else {
                shorten_middle(text, lines * (self.width - INDENT))
            };
            cut |= shown != text;
            shown
        };
        let request_line = format!(
            "{} on {}, {}",
            request.approval_id,
            request.placement,
            request.request_hash.short()
        );
        out.push(self.row("request", None, &request_line));
        out.extend(
            (!request.summary.is_empty())
                .then(|| self.row("summary", None, &limited(&request.summary, 1))),
        );
        out.extend(request.plan.iter().map(|plan| self.row("plan", None, &limited(plan, 4))));
        out.push(self.row("why", None, &limited(&request.reasons.join(" "), 4)));
        let shown = if self.in_full { request.effects.len() } else { MAX_EFFECT_LINES };
        let effects: Vec<_> = request
            .effects
            .iter()
            .take(shown)
            .map(|e| (e.category, limited(&e.target, 2), e.named().map(|named| limited(&named, 2))))
            .collect();
        out.extend(request.fields.iter().map(|field| self.value(field, 2, &mut cut)));
        out.extend(self.code(request, &mut cut));
        for (category, target, named) in effects {
            out.push(self.row(category.word(), Some(colour_of(category)), &target));
            out.extend(named.map(|named| self.row("named", None, &named)));
        }
        if let hidden @ 1.. = request.effects.len().saturating_sub(shown) {
            cut = true;
            let mut kinds: Vec<_> =
                request.effects.iter().skip(shown).map(|effect| effect.category).collect();
            kinds.dedup();
            out.push(self.row(
                "",
                None,
                &format!("[and {hidden} more effects: {}]", listed(kinds)),
            ));
        }
        if cut {
            let category =
                request.classification.as_ref().map(|it| format!(" --as {}", it.category));
            let (id, category) = (&request.approval_id, category.unwrap_or_default());
            let how = format!("to see all of it: countersign show {id}{category} --full");
            out.push(self.row("shortened", Some(Color::Yellow), &how));
        }
        out.join("\n")
    }

    /// What each scope would allow.
    pub fn choices(&self, request: &Presentation) -> String {
        let rows = request
            .choices
            .iter()
            .map(|choice| self.row(choice.kind.word(), None, &choice.sentence));
        rows.chain(self.suggestion(request))
            .chain(self.classifying(request))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// What the request's tool would count as in each category.
    pub fn categories(&self, request: &Presentation) -> String {
        let row = |(category, effects): &(Category, String)| {
            self.row(category.word(), Some(colour_of(*category)), effects)
        };
        request.classify_as.iter().map(row).collect::<Vec<_>>().join("\n")
    }

    fn classifying(&self, request: &Presentation) -> Option<String> {
        let classification = request.classification.as_ref()?;
        Some(self.row("classify", Some(Color::Cyan), &classification.sentence))
    }

    fn suggestion(&self, request: &Presentation) -> Option<String> {
        request.suggested.map(|scope| {
            self.row("agent", None, &format!("suggests \"{scope}\"; the choice is yours"))
        })
    }

    /// The scope that is about to be signed, and the others that could be.
    pub fn signing(&self, request: &Presentation, chosen: &Choice, note: Option<&str>) -> String {
        let mut out = vec![String::new()];
        for other in request.choices.iter().skip_while(|choice| choice.kind != chosen.kind).skip(1)
        {
            let allows = match other.scope.terms() {
                Some(terms) => terms.allows().join("; "),
                None => other.sentence.clone(),
            };
            let offer = format!("--scope {}: {allows}", other.kind);
            out.push(self.row("or", None, &shorten_middle(&offer, self.width - INDENT)));
        }
        if request.classification.is_none() && !request.classify_as.is_empty() {
            let words: Vec<_> = request.classify_as.iter().map(|(it, _)| it.word()).collect();
            out.push(self.row(
                "or",
                None,
                &format!("--as {}: classify the tool too", words.join("|")),
            ));
        }
        out.extend(self.suggestion(request));
        out.extend(self.classifying(request));
        out.extend(note.map(|note| self.row("note", Some(Color::Yellow), note)));
        out.push(self.row(
            "signing",
            Some(Color::Cyan),
            &format!("{}: {}", chosen.kind, chosen.sentence),
        ));
        out.join("\n")
    }
}

pub(crate) fn colour_of(category: Category) -> Color {
    match category {
        Category::Read => Color::Blue,
        Category::Create => Color::Green,
        Category::Update => Color::Yellow,
        Category::Delete => Color::Red,
        Category::Connect => Color::Cyan,
        Category::Execute | Category::Share | Category::Unknown => Color::Magenta,
    }
}
