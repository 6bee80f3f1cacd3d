//! Refusals. Each has a stable name that scripts can match, and a sentence that says what to do.

use serde::{Deserialize, Serialize};

crate::words! {
    /// Why something was refused. The names are part of the released interface.
    Reason {
        // The call.
        MessageInvalid = "message-invalid",
        MessageTooLarge = "message-too-large",
        MessageTooDeep = "message-too-deep",
        MethodUnknown = "method-unknown",
        ToolUnlisted = "tool-unlisted",
        CallInvalid = "call-invalid",
        CallCancelled = "call-cancelled",
        TooManyEffects = "too-many-effects",
        TooManyPending = "too-many-pending",
        TooManyCalls = "too-many-calls",
        PathUnresolvable = "path-unresolvable",
        OutsideRoots = "outside-roots",
        CallTooWide = "call-too-wide",
        RepositoryUnchecked = "repository-unchecked",
        // Policy.
        PolicyForbids = "policy-forbids",
        PolicyNoPermit = "policy-no-permit",
        PolicyError = "policy-error",
        PolicyInvalid = "policy-invalid",
        ManifestForbids = "manifest-forbids",
        ManifestChanged = "manifest-changed",
        StateDirectory = "state-directory",
        // Plugins and servers.
        PluginFailed = "plugin-failed",
        PluginInvalid = "plugin-invalid",
        PluginUntrusted = "plugin-untrusted",
        PlanRefused = "plan-refused",
        ServerMismatch = "server-mismatch",
        ServerUnknown = "server-unknown",
        UpstreamUnavailable = "upstream-unavailable",
        UpstreamInvalid = "upstream-invalid",
        // Accounts and the network.
        AccountUnknown = "account-unknown",
        AccountChanged = "account-changed",
        SignInNeeded = "sign-in-needed",
        ScopeMissing = "scope-missing",
        SignInFailed = "sign-in-failed",
        RouteRefused = "route-refused",
        ProviderUnavailable = "provider-unavailable",
        TokenInvalid = "token-invalid",
        // Read sets.
        SetsOnly = "sets-only",
        LimitReached = "limit-reached",
        SetNotFound = "set-not-found",
        SetInvalid = "set-invalid",
        SetNotApproved = "set-not-approved",
        HandleUnknown = "handle-unknown",
        TurnRequired = "turn-required",
        SourceChanged = "source-changed",
        ResultTooLarge = "result-too-large",
        ReadInterrupted = "read-interrupted",
        ReceiptKeyLost = "receipt-key-lost",
        // Hooks.
        HumanOnly = "human-only",
        HookFailed = "hook-failed",
        // Runs.
        SandboxUnavailable = "sandbox-unavailable",
        SandboxFailed = "sandbox-failed",
        ProjectUnsuitable = "project-unsuitable",
        CommandNotFound = "command-not-found",
        ProfileInvalid = "profile-invalid",
        RuleUnenforceable = "rule-unenforceable",
        HistoryExposed = "history-exposed",
        RunActive = "run-active",
        RunEnded = "run-ended",
        NotInRun = "not-in-run",
        OutsideRun = "outside-run",
        AddressRefused = "address-refused",
        SiteUnreachable = "site-unreachable",
        PortUnavailable = "port-unavailable",
        ElevateInvalid = "elevate-invalid",
        GitFailed = "git-failed",
        CheckpointTooLarge = "checkpoint-too-large",
        CheckpointNotFound = "checkpoint-not-found",
        // Signatures.
        ApprovalNotFound = "approval-not-found",
        ApprovalAmbiguous = "approval-ambiguous",
        ClaimIncomplete = "claim-incomplete",
        SignatureInvalid = "signature-invalid",
        DeviceNotAuthorized = "device-not-authorized",
        ConsentReplayed = "consent-replayed",
        ApprovalNotPending = "approval-not-pending",
        WorldMoved = "world-moved",
        IntentChanged = "intent-changed",
        PresentationMismatch = "presentation-mismatch",
        PresentationExpired = "presentation-expired",
        ScopeNotOffered = "scope-not-offered",
        DecisionUnrecognised = "decision-unrecognised",
        // Authority.
        ApprovalSpent = "approval-spent",
        ApprovalExpired = "approval-expired",
        ApprovalWithdrawn = "approval-withdrawn",
        GrantNotFound = "grant-not-found",
        GrantInvalid = "grant-invalid",
        SessionClosed = "session-closed",
        SessionUnknown = "session-unknown",
        Paused = "paused",
        // The person.
        TerminalRequired = "terminal-required",
        AgentShell = "agent-shell",
        PassphraseWrong = "passphrase-wrong",
        PassphraseUnfit = "passphrase-unfit",
        SurfaceLocked = "surface-locked",
        Abandoned = "abandoned",
        OriginRefused = "origin-refused",
        NotSignedIn = "not-signed-in",
        LinkInvalid = "link-invalid",
        DeviceInvalid = "device-invalid",
        ConfigInvalid = "config-invalid",
        VariableUnset = "variable-unset",
        CheckFailed = "check-failed",
        // Stored state.
        NotInitialized = "not-initialized",
        AlreadyInitialized = "already-initialized",
        StateLost = "state-lost",
        StateDamaged = "state-damaged",
        StateRolledBack = "state-rolled-back",
        StoreBusy = "store-busy",
        StoreFull = "store-full",
        HostOutdated = "host-outdated",
        AuditBroken = "audit-broken",
        IoFailed = "io-failed",
    }
}

/// A refusal: a stable reason, and an explanation for whoever made the request.
///
/// The detail may quote an agent or a plugin. So only the reason goes to the audit log, and the
/// detail is escaped with [`crate::text`] before a terminal shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}: {detail}")]
pub struct Refusal {
    pub reason: Reason,
    pub detail: String,
}

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { reason: self, detail: detail.into() }
    }
}

/// Returns a refusal from the enclosing function unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $reason:expr, $detail:expr $(,)?) => {
        if !$condition {
            return Err($reason.because($detail).into());
        }
    };
}
