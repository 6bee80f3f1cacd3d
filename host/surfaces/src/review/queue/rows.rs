//! A waiting request as a row of the queue. It holds none of the call's arguments.

use countersign_control::Listed;

use crate::review::list::Row;
use crate::review::text::{PLAIN, style_of};

pub(super) fn request(request: &Listed) -> Row {
    let Listed { id, actor, capability, resource, .. } = request;
    let (categories, tool) = capability.split_once(':').unwrap_or(("", capability));
    let most_severe = categories.split('+').filter_map(|word| word.parse().ok()).max();
    Row::new(id)
        .cell(actor, PLAIN)
        .cell(categories, most_severe.map_or(PLAIN, |category| style_of(category).not_bold()))
        .cell(tool, PLAIN)
        .cell(resource.as_deref().unwrap_or_default(), PLAIN)
}
