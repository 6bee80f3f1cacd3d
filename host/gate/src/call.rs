//! A request as an edge hands it to the gate, and what comes of it.

use std::sync::Arc;
use std::time::Instant;

use countersign_consent::ids::{ApprovalId, RequestId};
use countersign_consent::time::Seconds;
use countersign_consent::{Delivery, Json, Refusal, Reply};

countersign_consent::words! {
    /// The requests of MCP that can return data or change something.
    Method {
        CallTool = "tools/call",
        ReadResource = "resources/read",
        SubscribeResource = "resources/subscribe",
        ListResources = "resources/list",
        GetPrompt = "prompts/get",
        Complete = "completion/complete",
        GetTask = "tasks/get",
        TaskResult = "tasks/result",
        ListTasks = "tasks/list",
        CancelTask = "tasks/cancel",
        UpdateTask = "tasks/update",
    }
}

impl Method {
    /// The parameters that say what is asked for.
    fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::CallTool | Self::GetPrompt => &["name", "arguments"],
            Self::ReadResource | Self::SubscribeResource => &["uri"],
            Self::ListResources | Self::ListTasks => &["cursor"],
            Self::Complete => &["ref", "argument", "context"],
            Self::GetTask | Self::TaskResult | Self::CancelTask | Self::UpdateTask => &["taskId"],
        }
    }
}

/// Parameters that say only how the answer should be delivered, and so are neither judged nor signed.
const DELIVERY_PARAMETERS: [&str; 2] = ["_meta", "task"];

#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) method: Method,
    /// The tool's name, or for any other request, its method. Policy knows it as `context.tool`.
    pub(crate) name: String,
    /// The tool's arguments, or for any other request, its parameters.
    pub(crate) arguments: Arc<Json>,
    /// Any other parameters, such as `inputResponses`.
    pub(crate) continuation: Option<Json>,
    /// The request that this revises, and the number of this revision.
    pub(crate) revises: Option<(RequestId, u32)>,
    /// The approval that this takes up again.
    pub(crate) resumes: Option<ApprovalId>,
    /// The name that the agent's MCP client gave itself.
    pub(crate) client: Option<String>,
}

impl Call {
    pub fn tool(name: String, arguments: Json) -> Self {
        let (method, arguments) = (Method::CallTool, Arc::new(arguments));
        Self {
            method,
            name,
            arguments,
            continuation: None,
            revises: None,
            resumes: None,
            client: None,
        }
    }

    pub fn sent_by(self, client: Option<String>) -> Self {
        Self { client, ..self }
    }

    /// A request other than a tool call. All that is judged is taken out of `params`, so that only what
    /// the gate puts back can reach the server.
    pub fn request(method: Method, params: &mut Json) -> Self {
        let named = method
            .parameters()
            .iter()
            .filter_map(|name| Some((name.to_string(), params.remove(name)?)));
        let call = Self::tool(method.word().to_owned(), Json::Object(named.collect()));
        Self { method, ..call }.with_continuation_from(params)
    }

    /// Takes out of `params` whatever else the agent sends with this call.
    pub fn with_continuation_from(self, params: &mut Json) -> Self {
        let Json::Object(members) = params else { return self };
        let is_known = |name: &str| {
            self.method.parameters().contains(&name) || DELIVERY_PARAMETERS.contains(&name)
        };
        let mut others: Vec<_> = members.extract_if(.., |(name, _)| !is_known(name)).collect();
        others.retain(|(_, value)| *value != Json::Null);
        let continuation = (!others.is_empty()).then_some(Json::Object(others));
        Self { continuation, ..self }
    }
}

/// Whoever is waiting for the answer.
pub struct Caller<'a> {
    /// How long to hold the call for a person. None for the `hold` setting.
    pub hold: Option<Seconds>,
    /// When to stop holding it, however much of that time is left.
    pub deadline: Option<Instant>,
    /// Asked before the call is recorded, and whenever a held call wakes. To have a held call notice an
    /// interruption at once, unpark the thread that asked.
    pub interruption: &'a dyn Fn() -> Option<Interruption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The client no longer wants this call.
    Cancelled,
    /// The client is going away, so there is no point in holding it.
    Leaving,
}

#[derive(Debug)]
pub enum Outcome {
    Ran(Reply),
    Pending {
        approval: ApprovalId,
        why: String,
    },
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    Refused(Refusal),
    /// A write was sent, and no answer came.
    Unknown(Refusal),
}

impl Outcome {
    /// A read that got no answer has changed nothing, so it has simply failed.
    pub(crate) fn of_read(delivery: Delivery) -> Self {
        match delivery {
            Delivery::Answered(reply) => Self::Ran(reply),
            Delivery::NotSent(refusal) | Delivery::Lost(refusal) => Self::Refused(refusal),
        }
    }

    pub fn of_write(delivery: Delivery) -> Self {
        match delivery {
            Delivery::Lost(refusal) => Self::Unknown(refusal),
            other => Self::of_read(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_says_how_to_deliver_stays_in_the_message() {
        let mut params =
            Json::parse(r#"{"uri":"a:b","_meta":{},"inputResponses":{"q":1},"x":null}"#).unwrap();
        let call = Call::request(Method::ReadResource, &mut params);
        assert_eq!(call.arguments.text(), r#"{"uri":"a:b"}"#);
        assert_eq!(call.continuation.unwrap().text(), r#"{"inputResponses":{"q":1}}"#);
        assert_eq!(params.text(), r#"{"_meta":{}}"#);
    }
}
