//! Follows a transaction through the statements of one text.

use sqlparser::ast::Statement;

#[derive(Default)]
pub(crate) struct Transaction {
    is_open: bool,
    acts_on_an_earlier_one: bool,
}

impl Transaction {
    pub(crate) fn follow(&mut self, statement: &Statement) {
        let stays_open = match statement {
            Statement::StartTransaction { .. } => return self.is_open = true,
            Statement::Commit { chain, .. } | Statement::Rollback { chain, savepoint: None } => {
                *chain
            }
            Statement::Rollback { .. }
            | Statement::Savepoint { .. }
            | Statement::ReleaseSavepoint { .. } => true,
            _ => return,
        };
        self.acts_on_an_earlier_one |= !self.is_open;
        self.is_open &= stays_open;
    }

    /// Whether the text decides what becomes of the writes of earlier or later calls.
    pub(crate) fn reaches_other_calls(&self) -> bool {
        self.is_open || self.acts_on_an_earlier_one
    }
}
