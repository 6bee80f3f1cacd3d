//! Results that say a call has not finished, and the tasks that a server goes on with.

use std::collections::HashMap;

use countersign_consent::Reply;
use countersign_ledger::Receipt;
use parking_lot::Mutex;
use serde::Deserialize;

/// Past this, asking about a new task needs cover of its own.
const MAX_TASKS: usize = 4096;

/// The tasks that recorded calls have started on one server. Asking how one is going needs no second
/// signature.
#[derive(Default)]
pub(crate) struct Tasks(Mutex<HashMap<String, Task>>);

struct Task {
    /// The audit entry of the write that started it, until that has its last receipt.
    open_write: Option<u64>,
}

/// The fields of a result that say how far a call has got, in either generation of MCP.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Progress {
    result_type: Option<String>,
    task_id: Option<String>,
    status: Option<String>,
    is_error: bool,
    task: Option<Box<Progress>>,
    result: Option<Box<Progress>>,
}

impl Progress {
    fn of(reply: &Reply) -> Self {
        match reply {
            Reply::Result(text) => serde_json::from_str(text).unwrap_or_default(),
            Reply::Error(_) => Self { is_error: true, ..Self::default() },
        }
    }

    fn started_task(self) -> Option<String> {
        let is_task = self.result_type.as_deref() == Some("task");
        self.task.and_then(|task| task.task_id).or(self.task_id.filter(|_| is_task))
    }
}

impl Tasks {
    pub(crate) fn knows(&self, id: &str) -> bool {
        self.0.lock().contains_key(id)
    }

    /// Notes the task that a read has started, if it has. Most replies need no parsing for that.
    pub(crate) fn note_read(&self, reply: &Reply) {
        if matches!(reply, Reply::Result(text) if text.contains("\"taskId\"")) {
            self.remember(Progress::of(reply).started_task(), None);
        }
    }

    /// The receipt for a write's reply. It also notes the task that the write has started, if it has.
    pub(crate) fn note_write(&self, entry: u64, reply: &Reply) -> Receipt {
        let progress = Progress::of(reply);
        if progress.is_error {
            return Receipt::Failed;
        }
        if progress.result_type.as_deref() == Some("input_required") {
            return Receipt::InputRequired;
        }
        let is_task = progress.result_type.as_deref() == Some("task") || progress.task.is_some();
        self.remember(progress.started_task(), Some(entry));
        if is_task { Receipt::TaskStarted } else { Receipt::Done }
    }

    fn remember(&self, id: Option<String>, open_write: Option<u64>) {
        let mut tasks = self.0.lock();
        if let Some(id) = id.filter(|_| tasks.len() < MAX_TASKS) {
            tasks.entry(id).or_insert(Task { open_write });
        }
    }

    /// Takes a reply about a task: its status, or with `is_result`, its result. If that shows that a
    /// write's task has ended, it gives the write's audit entry and its last receipt.
    pub(crate) fn note_ending(
        &self,
        id: &str,
        reply: &Reply,
        is_result: bool,
    ) -> Option<(u64, Receipt)> {
        let progress = Progress::of(reply);
        let has_failed = progress.is_error || progress.result.is_some_and(|result| result.is_error);
        let receipt = match progress.status.as_deref() {
            // The question itself failed, which says nothing about the task.
            _ if matches!(reply, Reply::Error(_)) => return None,
            Some("failed") => Receipt::Failed,
            // It may have got any distance before it stopped.
            Some("cancelled") => Receipt::Unknown,
            status if status != Some("completed") && !is_result => return None,
            _ if has_failed => Receipt::Failed,
            _ => Receipt::Done,
        };
        Some((self.0.lock().get_mut(id)?.open_write.take()?, receipt))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(text: &str) -> Reply {
        Reply::Result(text.to_owned())
    }

    #[test]
    fn a_write_is_done_only_when_its_result_is_final() {
        let receipt = |text| Tasks::default().note_write(1, &result(text));
        assert_eq!(receipt(r#"{"content":[]}"#), Receipt::Done);
        assert_eq!(receipt(r#"{"isError":true}"#), Receipt::Failed);
        assert_eq!(receipt(r#"{"resultType":"input_required"}"#), Receipt::InputRequired);
        assert_eq!(receipt(r#"{"resultType":"task","taskId":"t"}"#), Receipt::TaskStarted);
        assert_eq!(receipt(r#"{"task":{"taskId":"t","status":"working"}}"#), Receipt::TaskStarted);
    }

    #[test]
    fn a_task_gives_its_write_one_last_receipt() {
        let tasks = Tasks::default();
        tasks.note_write(7, &result(r#"{"task":{"taskId":"t"}}"#));
        let ending = |text| tasks.note_ending("t", &result(text), false);
        assert_eq!(ending(r#"{"status":"working"}"#), None);
        assert_eq!(
            ending(r#"{"status":"completed","result":{"isError":true}}"#),
            Some((7, Receipt::Failed))
        );
        assert_eq!(ending(r#"{"status":"completed"}"#), None);
        assert!(tasks.knows("t") && !tasks.knows("u"));
    }
}
