//! The rows right above a prompt, which have to fit the window however large the request is.

use countersign_consent::text::count;

use super::render::Screen;

/// A part that is cut keeps at least its first row, and the row that says where the rest is.
const MIN_ROWS_OF_PART: usize = 2;
const ROWS_OF_LONG_SENTENCE: usize = 5;

/// The order in which parts give up their place, when cutting each of them short is not enough.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Importance {
    Background,
    /// A field or a command.
    Detail,
    /// The headline, the effects and the scope. These always stay.
    Essential,
}

pub(super) struct Part {
    importance: Importance,
    rows: Vec<String>,
}

impl Importance {
    pub(super) fn part(self, rows: Vec<String>) -> Part {
        Part { importance: self, rows }
    }
}

/// Parts laid out for a window. Nothing is lost: a part that is not whole in `in_view` is whole in `above`.
pub(super) struct Summary {
    pub(super) above: Vec<String>,
    pub(super) in_view: Vec<String>,
}

impl Screen {
    pub(super) fn summary(&self, parts: &[Part], height: usize) -> Summary {
        let limits = limits(parts, height);
        let (mut above, mut in_view) = (Vec::new(), Vec::new());
        for (Part { rows, .. }, &limit) in parts.iter().zip(&limits) {
            if rows.len() <= limit {
                in_view.extend_from_slice(rows);
                continue;
            }
            above.extend_from_slice(rows);
            if let Some(shown) = limit.checked_sub(1) {
                in_view.extend_from_slice(&rows[..shown]);
                let more = count(rows.len() - shown, "more row");
                in_view.push(self.remark(&format!("{more}: scroll up to read all of it")));
            }
        }
        if limits.contains(&0) {
            in_view.insert(0, self.remark("more details are above: scroll up to read them"));
        }
        Summary { above, in_view }
    }
}

/// How many rows each part may have. The longest are cut first, and zero means that it has no place.
fn limits(parts: &[Part], height: usize) -> Vec<usize> {
    let rows = |limits: &[usize]| {
        let of_parts = parts.iter().zip(limits).map(|(part, &limit)| part.rows.len().min(limit));
        of_parts.sum::<usize>() + usize::from(limits.contains(&0))
    };
    let mut limits = vec![MIN_ROWS_OF_PART; parts.len()];
    let mut may_go: Vec<_> = parts.iter().enumerate().collect();
    may_go.retain(|(_, part)| part.importance != Importance::Essential && !part.rows.is_empty());
    may_go.sort_by_key(|(_, part)| (part.importance, std::cmp::Reverse(part.rows.len())));
    for (index, _) in may_go {
        if rows(&limits) <= height {
            break;
        }
        limits[index] = 0;
    }
    let mut spare = height.saturating_sub(rows(&limits));
    // The scope and the headline are made whole first. A long list of effects then shares with the details.
    for (least, most_rows) in [
        (Importance::Essential, ROWS_OF_LONG_SENTENCE),
        (Importance::Detail, usize::MAX),
        (Importance::Background, usize::MAX),
    ] {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (part, limit) in parts.iter().zip(&mut limits) {
                let wants_more = (1..part.rows.len().min(most_rows)).contains(limit);
                if spare > 0 && part.importance >= least && wants_more {
                    (*limit, spare, has_grown) = (*limit + 1, spare - 1, true);
                }
            }
        }
    }
    limits
}
