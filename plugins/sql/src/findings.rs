//! The accesses that have been found in one statement.

use sqlparser::ast::ObjectName;

use crate::access::{Access, Action, Target, lower_parts};
use crate::dialect::Dialect;

pub(crate) struct Options<'a> {
    pub(crate) dialect: Dialect,
    /// The functions that the person says are harmless.
    pub(crate) functions: Vec<&'a str>,
}

pub(crate) struct Findings<'a> {
    pub(crate) options: &'a Options<'a>,
    /// The kind of the innermost statement that is being read.
    pub(crate) statement: String,
    pub(crate) accesses: Vec<Access>,
}

impl Findings<'_> {
    pub(crate) fn target(&self, name: &ObjectName) -> Target {
        Target::named(&lower_parts(name), self.options.dialect)
    }

    pub(crate) fn add(&mut self, action: Action, target: Target) {
        self.push(Access::new(action, target, &self.statement));
    }

    pub(crate) fn on_table(&mut self, action: Action, name: &ObjectName) {
        self.add(action, self.target(name));
    }

    pub(crate) fn each_time(&mut self, action: Action, target: Target, why: &str) {
        let each_time = Some(why.to_owned());
        self.push(Access { each_time, ..Access::new(action, target, &self.statement) });
    }

    /// An update or delete of rows.
    pub(crate) fn on_rows(&mut self, action: Action, target: Target, has_where: bool) {
        let why = match (action, has_where) {
            (Action::Delete, true) => Some("deleted rows cannot be brought back"),
            (Action::Delete, false) => Some("it deletes every row, which cannot be undone"),
            (_, true) => None,
            (_, false) => Some("it overwrites every row, which cannot be undone"),
        };
        let (has_where, each_time) = (Some(has_where), why.map(str::to_owned));
        self.push(Access { has_where, each_time, ..Access::new(action, target, &self.statement) });
    }

    pub(crate) fn unknown(&mut self, why: impl Into<String>) {
        self.accesses.push(Access::unknown(&self.statement, why));
    }

    fn push(&mut self, access: Access) {
        if access.action != Action::Read && access.target.is_system_table() {
            self.unknown("it changes one of the database's own tables");
        }
        self.accesses.push(access);
    }
}
