//! Adding requests to the selection, and taking out those that end.

use countersign_consent::text::count;
use countersign_control::Listed;

use super::ending::ending;
use super::state::Queue;
use crate::review::view::Context;

impl Queue {
    /// Selects the request under the cursor, or clears its mark.
    pub(super) fn toggle(&mut self, context: &mut Context) {
        let Some(id) = self.cursor() else { return };
        let Some(request) = self.waiting.iter().find(|request| request.id == id) else { return };
        if self.selection.remove(&id).is_none() {
            // A request that the cursor only passed over has not been read, and nor has one that the
            // list left no room for.
            let has_rested = context.fits_signing && !context.feedback.is_ignoring_keys();
            let read = self.open.as_ref().filter(|open| has_rested && open.has_been_shown());
            self.selection.add(request, read.map(|open| open.request.digest()));
        }
        self.redraw_rows();
    }

    /// Selects every request but those that are signed each time.
    pub(super) fn select_all(&mut self, context: &mut Context) {
        for request in self.waiting.iter().filter(|request| !request.each_time) {
            self.selection.add(request, None);
        }
        if let skipped @ 1.. = self.waiting.len().saturating_sub(self.selection.entries.len()) {
            context.feedback.warn(format!(
                "\"Select all\" never takes a share or another each-time act, so it skipped {}. \
                 Select each with x.",
                count(skipped, "request")
            ));
        }
        self.redraw_rows();
    }

    pub(super) fn clear_selection(&mut self) {
        self.selection = Default::default();
        self.redraw_rows();
    }

    /// Leaves out the selected requests that no longer wait. Returns a sentence that names them.
    pub(super) fn leave_out_ended(&mut self, context: &Context) -> Option<String> {
        let has_ended = |request: &&Listed| self.waiting.iter().all(|it| it.id != request.id);
        let selected = self.selection.entries.iter().map(|entry| &entry.request);
        let ended: Vec<_> = selected.filter(has_ended).cloned().collect();
        let mut sentences = Vec::new();
        for request in &ended {
            let ending = ending(context.control, &request.id);
            self.selection.leave_out(&request.id, format!("It {ending}"));
            sentences.push(format!("{} ({}) {ending}", request.id, request.action()));
        }
        (!ended.is_empty()).then(|| format!("Left out: {}", sentences.join(" ")))
    }
}
