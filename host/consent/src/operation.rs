//! Every operation, declared once: whether it changes anything, and who may ask for it.
//!
//! The command line and the MCP edge both look an operation up here before they run it, so one that
//! is not declared does not run.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Mutation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    /// Anyone, an agent included.
    Agent,
    /// A person, from any shell. These commands only show things or take authority away.
    Human,
    /// A person or their scheduled job, with or without a terminal, but not in an agent's shell.
    HumanOutsideAgentShell,
    /// A person at a terminal that is not an agent's.
    HumanAtTerminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub name: &'static str,
    pub access: Access,
    pub party: Party,
}

macro_rules! operations {
    ($($party:ident $access:ident: $($name:literal),+;)+) => {
        &[$($(Operation { name: $name, access: Access::$access, party: Party::$party },)+)+]
    };
}

/// The commands, each by its words.
pub const COMMANDS: &[Operation] = operations! {
    Agent Read: "explain", "plugin inspect", "plugin test", "plugin diff", "policy check",
        "policy test", "policy diff", "completions";
    Agent Mutation: "demo", "wrap", "mcp", "session open", "session delegate", "session close",
        "plugin new", "plugin build", "plugin draft", "test", "serve", "bridge", "hook", "elevate";
    Human Read: "pending", "show", "grants", "status", "session list", "audit list", "audit verify",
        "config list", "key show", "plugin list", "doctor", "token list", "readset list",
        "readset show", "readset receipts", "turn list", "checkpoint list";
    Human Mutation: "deny", "revoke", "pause", "install", "uninstall", "token remove",
        "readset revoke", "turn end";
    HumanOutsideAgentShell Read: "backup", "audit export", "checkpoint diff";
    HumanOutsideAgentShell Mutation: "run", "classify";
    HumanAtTerminal Read: "device list", "account list";
    HumanAtTerminal Mutation: "init", "approve", "grant", "trust", "config set", "resume", "restore",
        "key passphrase", "key rotate", "key recover", "review", "web", "device pair",
        "device allow", "device remove", "plugin add", "plugin remove", "account add",
        "account remove", "token add", "readset select", "readset prepare", "readset review",
        "readset approve", "readset rekey", "turn start", "checkpoint restore";
};

/// What a run's host offers on the socket inside the sandbox. Any other request is refused.
pub const RUN_REQUESTS: &[Operation] = operations! {
    Agent Mutation: "wrap", "mcp", "hook", "elevate";
};

/// The MCP requests that a client may make. Any other is answered "method not found".
pub const METHODS: &[Operation] = operations! {
    Agent Read: "server/discover", "ping", "tools/list", "prompts/list", "prompts/get",
        "resources/list", "resources/templates/list", "resources/read", "completion/complete",
        "tasks/get", "tasks/list", "tasks/result";
    Agent Mutation: "initialize", "tools/call", "resources/subscribe", "resources/unsubscribe",
        "subscriptions/listen", "logging/setLevel", "tasks/cancel", "tasks/update";
};

/// The MCP tools that the host itself serves.
pub const TOOLS: &[Operation] = operations! {
    Agent Read: "countersign_readset_list", "countersign_readset_read", "countersign_servers";
    Agent Mutation: "countersign_resume", "countersign_readset_suggest";
};

pub fn find(table: &'static [Operation], name: &str) -> Option<&'static Operation> {
    table.iter().find(|operation| operation.name == name)
}

/// The command of Countersign's own that an agent's command is, if it is one that an agent may not run.
/// `name` is as [`crate::command::name_of`] gives it.
pub fn persons_command(name: &str) -> Option<&'static str> {
    // Some file systems find the program in any case.
    let name = format!("{} ", crate::command::without_folder(name).to_lowercase());
    let words = name.strip_prefix("countersign ")?;
    // The hook starts turns, so it is for the client to run.
    let withheld = COMMANDS.iter().filter(|it| it.party != Party::Agent || it.name == "hook");
    withheld.map(|it| it.name).find(|verb| words.starts_with(&format!("{verb} ")))
}
