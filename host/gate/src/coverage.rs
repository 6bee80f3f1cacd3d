//! Whether one of the host's own actions would run unasked. An action that lasts, such as a connection,
//! uses this to learn that what allowed it has gone.

use countersign_consent::Result;

use crate::action::HostAction;
use crate::gate::Gate;
use crate::pipeline::{self, Cover};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Waived,
    Granted,
    /// Policy permits the action, and a person would be asked.
    Missing,
}

impl Gate {
    /// Takes the pipeline's steps as far as `cover`. Nothing is recorded or spent, so the answer lets
    /// nothing start.
    pub fn coverage(&self, action: &HostAction) -> Result<Coverage> {
        let host = self.host()?;
        let target = pipeline::action_target(&host, &host.view()?)?;
        let permitted = pipeline::permit(pipeline::describe_action(target, action)?, &|_| false)?;
        let is_waived = permitted.needs().iter().all(|need| need.waived);
        Ok(match pipeline::cover(pipeline::plan(permitted, &host)?, &host)? {
            Cover::Found(_) if is_waived => Coverage::Waived,
            Cover::Found(_) => Coverage::Granted,
            Cover::Missing(_) => Coverage::Missing,
        })
    }
}
