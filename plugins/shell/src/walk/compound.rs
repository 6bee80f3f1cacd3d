//! Groups, branches and loops.

use brush_parser::ast::{self, CompoundCommand};

use super::Walker;
use super::state::{self, ARGUMENTS, Outcome, State};
use crate::syntax::{TOO_LONG, UNUSUAL};
use crate::word::{Stream, Value};

/// How many turns a loop is given to reach no new state.
const MAX_TURNS: usize = 8;

impl Walker {
    pub(super) fn compound(&mut self, command: &CompoundCommand, mut state: State) -> Outcome {
        let whole_stdin = self.stdin.clone();
        self.stdin = self.stdin.shared();
        match command {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, vec![state]),
            CompoundCommand::Subshell(subshell) => {
                self.in_subshell(|walker| walker.list(&subshell.list, vec![state.clone()]));
                Outcome::either(vec![state])
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.unknown(UNUSUAL, "", &state);
                self.in_subshell(|walker| walker.command(&coprocess.body, state.clone()));
                Outcome::either(vec![state])
            }
            CompoundCommand::Arithmetic(command) => {
                // To a POSIX shell this is a command in two subshells.
                if self.is_posix {
                    self.unknown(UNUSUAL, &command.expr.value, &state);
                }
                self.arithmetic(&command.expr.value, &mut state);
                Outcome::either(vec![state])
            }
            CompoundCommand::IfClause(clause) => self.if_clause(clause, state),
            CompoundCommand::CaseClause(clause) => self.case_clause(clause, state),
            CompoundCommand::ForClause(clause) => self.for_clause(clause, state),
            CompoundCommand::ArithmeticForClause(clause) => self.counting_loop(clause, state),
            CompoundCommand::WhileClause(clause) => {
                self.while_clause(clause, true, whole_stdin, state)
            }
            CompoundCommand::UntilClause(clause) => {
                self.while_clause(clause, false, whole_stdin, state)
            }
        }
    }

    fn branch(&mut self, list: &ast::CompoundList, states: Vec<State>, last: &[State]) -> Outcome {
        self.if_reached(states, last, &mut |walker, states| walker.list(list, states))
    }

    fn if_clause(&mut self, clause: &ast::IfClauseCommand, state: State) -> Outcome {
        let others =
            clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        let (last, mut outcome) = ([state], Outcome::default());
        let mut untaken = last.to_vec();
        for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(others)
        {
            let tested = match condition {
                Some(condition) => self.branch(condition, untaken, &last),
                None => Outcome::success(untaken),
            };
            outcome.add(self.branch(body, tested.succeeded, &last));
            untaken = tested.failed;
        }
        outcome.add(Outcome::success(untaken));
        outcome
    }

    fn case_clause(&mut self, clause: &ast::CaseClauseCommand, mut state: State) -> Outcome {
        self.expand_to_one(&clause.value, &mut state);
        for pattern in clause.cases.iter().flat_map(|case| &case.patterns) {
            self.expand_to_one(pattern, &mut state);
        }
        let mut entering = vec![state];
        let mut outcome = Outcome::success(entering.clone());
        for case in &clause.cases {
            let Some(body) = &case.cmd else { continue };
            let after = self.list(body, entering.clone());
            if !matches!(case.post_action, ast::CaseItemPostAction::ExitCase) {
                entering.extend(after.succeeded.iter().chain(&after.failed).cloned());
            }
            outcome.add(after);
        }
        outcome
    }

    fn for_clause(&mut self, clause: &ast::ForClauseCommand, mut state: State) -> Outcome {
        let values: Vec<Value> = match &clause.values {
            Some(words) => words
                .iter()
                .flat_map(|word| self.expand(word, &mut state))
                .map(|word| word.value)
                .collect(),
            None => state.get(ARGUMENTS).unwrap_or(&[Value::Words]).to_vec(),
        };
        let first_jump = self.jumps.len();
        let turn = |walker: &mut Self, mut states: Vec<State>, value: &Value| {
            for state in &mut states {
                walker.assign(&clause.variable_name, vec![value.clone()], false, state);
            }
            walker.loop_body(&clause.body.list, states)
        };
        let mut states = vec![state];
        if values.is_empty() || clause.values.is_none() {
            self.in_subshell(|walker| {
                Outcome::success(turn(walker, states.clone(), &Value::known("")))
            });
        }
        for value in &values {
            states = match value {
                Value::Words => self
                    .repeat(states, &mut |walker, states| turn(walker, states, &Value::any_text())),
                Value::Numbers => self
                    .repeat(states, &mut |walker, states| turn(walker, states, &Value::number())),
                Value::ManyFound(found) => {
                    let one = Value::OneFound(found.clone());
                    self.repeat(states, &mut |walker, states| turn(walker, states, &one))
                }
                _ => turn(self, states, value),
            };
        }
        states.extend(self.jumps.iter().skip(first_jump).cloned());
        Outcome::either(self.limited(states))
    }

    fn counting_loop(
        &mut self,
        clause: &ast::ArithmeticForClauseCommand,
        mut state: State,
    ) -> Outcome {
        if let Some(start) = &clause.initializer {
            self.arithmetic(&start.value, &mut state);
        }
        for expression in clause.condition.iter().chain(&clause.updater) {
            self.arithmetic(&expression.value, &mut state);
        }
        Outcome::either(self.repeat(vec![state], &mut |walker, states| {
            let mut states = walker.loop_body(&clause.body.list, states);
            for state in &mut states {
                for expression in clause.updater.iter().chain(&clause.condition) {
                    walker.arithmetic(&expression.value, state);
                }
            }
            states
        }))
    }

    fn while_clause(
        &mut self,
        clause: &ast::WhileOrUntilClauseCommand,
        is_while: bool,
        stdin: Stream,
        state: State,
    ) -> Outcome {
        let ast::WhileOrUntilClauseCommand(condition, body, _) = clause;
        // `while read` takes its input a line at a time, so what is known of each line still holds.
        let is_one_command =
            matches!(condition.0.as_slice(), [only] if only.0.additional.is_empty());
        Outcome::either(self.repeat(vec![state], &mut |walker, states| {
            if is_one_command {
                walker.stdin = stdin.clone();
            }
            let Outcome { succeeded, failed } = walker.list(condition, states.clone());
            walker.stdin = if is_one_command && matches!(stdin, Stream::Found(_) | Stream::Text(_))
            {
                Stream::Reserved
            } else {
                walker.stdin.shared()
            };
            let (entering, mut after) =
                if is_while { (succeeded, failed) } else { (failed, succeeded) };
            let ran = walker.if_reached(entering, &states, &mut |walker, states| {
                Outcome::success(walker.loop_body(&body.list, states))
            });
            after.extend(ran.succeeded);
            after
        }))
    }

    /// The states at the end of one turn, and at each jump out of it.
    fn loop_body(&mut self, body: &ast::CompoundList, states: Vec<State>) -> Vec<State> {
        let first_jump = self.jumps.len();
        let mut after = self.list(body, states.clone()).all();
        after.extend(self.jumps.iter().skip(first_jump).cloned());
        self.limited(if after.is_empty() { states } else { after })
    }

    /// The states after any number of turns. What keeps changing is forgotten: first the variables,
    /// and then the folder.
    fn repeat(
        &mut self,
        mut seen: Vec<State>,
        turn: &mut dyn FnMut(&mut Self, Vec<State>) -> Vec<State>,
    ) -> Vec<State> {
        for count in 0..MAX_TURNS {
            let (mut next, checkouts) = (seen.clone(), self.report.checkouts.count());
            next.extend(turn(self, seen.clone()));
            let next = self.limited(match count {
                0 => next,
                1..=3 => state::merged(next, state::are_in_one_place),
                _ => state::merged(next, |_, _| true),
            });
            // The start of the second turn is on whatever the first has checked out.
            let has_switched = count == 0 && self.report.checkouts.count() > checkouts;
            if (next == seen && !has_switched) || self.stopped.is_some() {
                return next;
            }
            seen = next;
        }
        self.stopped = Some(TOO_LONG);
        seen
    }
}
