//! Taking up a held request again, as it was or with other arguments. This approves nothing.

use countersign_consent::ids::ApprovalId;
use countersign_consent::request::{Resumption, is_protocol_method};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_ledger::{RefusedCall, TakenUp};

use crate::call::{Call, Outcome};
use crate::gate::Gate;
use crate::host::Host;

pub enum Resumed {
    /// Put this through [`Gate::call`], on the server of this name.
    Call {
        server: String,
        call: Call,
    },
    Over(Outcome),
}

impl Gate {
    /// `serves` says whether this host can run calls on a server.
    pub fn resume(
        &self,
        id: &ApprovalId,
        arguments: Option<Json>,
        serves: &dyn Fn(&str) -> bool,
    ) -> Resumed {
        let resumed = self.host().and_then(|host| {
            take_up(&host, id, arguments, serves).inspect_err(|refusal| {
                host.record_refusal(&RefusedCall {
                    server: None,
                    tool: "countersign_resume",
                    effects: &[],
                    details: None,
                    reason: refusal.reason,
                });
            })
        });
        resumed.unwrap_or_else(|refusal| Resumed::Over(Outcome::Refused(refusal)))
    }
}

fn take_up(
    host: &Host,
    id: &ApprovalId,
    arguments: Option<Json>,
    serves: &dyn Fn(&str) -> bool,
) -> Result<Resumed> {
    let TakenUp { server, tool, tool_definition, continuation, next } =
        host.ledger.take_up(&*host.join()?, id, arguments)?;
    ensure!(
        serves(&server),
        Reason::ServerUnknown,
        format!("that request is for `{server}`; use that server's countersign_resume")
    );
    ensure!(
        !is_protocol_method(&tool, &tool_definition),
        Reason::CallInvalid,
        format!("that request is not a tool call; send the same `{tool}` again")
    );
    let call = match next {
        Resumption::Same { arguments } => {
            Call { resumes: Some(id.clone()), continuation, ..Call::tool(tool, arguments) }
        }
        Resumption::Revised { arguments, revises } => {
            Call { revises: Some(revises), ..Call::tool(tool, arguments) }
        }
        Resumption::Denied { why } => {
            return Ok(Resumed::Over(Outcome::Denied { approval: id.clone(), why }));
        }
        Resumption::Over(refusal) => return Err(refusal),
    };
    Ok(Resumed::Call { server, call })
}
