//! `demo`: a scripted agent, the real gate and the `files` provider, in a folder made for the purpose.

mod agent;
#[cfg(target_os = "linux")]
mod confined;
mod failure;

use std::path::{Path, PathBuf};

use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::signed::{Channel, Signed};
use countersign_consent::text::visible;
use countersign_consent::{Json, Reason, Result};
use countersign_control::{Control, Signer, Throwaway};
use countersign_ledger::StateDir;
use countersign_policy::Preset;
use countersign_surfaces::terminal::{self, Screen};
use serde_json::{Value, json};

use crate::output::print;
use agent::Agent;
use failure::{check, failed};

struct Demo<'a> {
    agent: Agent,
    control: &'a Control,
    signer: &'a Signer,
    project: PathBuf,
    screen: Screen,
    /// Whether a person is there to decide.
    attended: bool,
    /// The first signature that was made, kept to be replayed.
    signature: Option<Signed>,
}

/// How a call ended, as its reply says.
#[derive(PartialEq, Eq)]
enum CallResult {
    Ran,
    Held(ApprovalId),
    Denied,
    Refused(String),
}

/// What happened to a write before it ran or was denied.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    NotAsked,
    Approved(ScopeKind),
    Denied,
}

pub(crate) fn run() -> Result<()> {
    let folder = tempfile::Builder::new().prefix("countersign-demo-").tempdir().map_err(failed)?;
    let path = folder.path().canonicalize().map_err(failed)?;
    Demo::set_up(&Throwaway::create(&path, None)?, path.join("project"))?.run_script()?;
    print("\nThe folder and its key are gone now. To set up your own: countersign init")
}

impl<'a> Demo<'a> {
    fn set_up(installation: &'a Throwaway, project: PathBuf) -> Result<Self> {
        let literal = |path: &Path| Json::of(&path.to_string_lossy()).text();
        let config =
            format!("[servers.files]\nprovider = \"files\"\nroots = [{}]\n", literal(&project));
        let secrets = literal(&project.join("secrets"));
        let rule = format!(
            "@id(\"no-secrets\")\nforbid (principal, action, resource in Path::{secrets});\n"
        );
        for (path, text) in [
            (project.join("notes/README"), "Notes go here.\n"),
            (project.join("src/main.rs"), "fn main() {}\n"),
            (project.join("secrets/token"), "not for agents\n"),
        ] {
            path.parent()
                .map(std::fs::create_dir_all)
                .transpose()
                .and_then(|_| std::fs::write(&path, text))
                .map_err(failed)?;
        }
        installation.write(StateDir::CONFIG, config.as_bytes())?;
        let mut policies = Preset::Strict.files();
        policies.insert("demo.cedar".to_owned(), rule);
        installation.trust(&policies, None)?;
        let Throwaway { control, signer, .. } = installation;
        Ok(Self {
            agent: Agent::connect(control.home()).map_err(failed)?,
            signer,
            control,
            project,
            screen: Screen::of(&std::io::stdout(), false),
            attended: terminal::require_person("demo").is_ok()
                && std::io::IsTerminal::is_terminal(&std::io::stdout()),
            signature: None,
        })
    }

    fn run_script(mut self) -> Result<()> {
        print(&visible(&format!(
            "A scripted agent speaks MCP to Countersign about {}",
            self.project.display()
        )))?;
        print(match self.attended {
            true => "You decide. A throwaway key signs for you, so there is nothing to set up.",
            false => "There is no terminal, so the script decides, and a throwaway key signs.",
        })?;

        self.step("1. A write is held for a person")?;
        let first = self.write("notes/plan.md", Decision::Approved(ScopeKind::Session))?;
        check(first != Decision::NotAsked, "the first write is held")?;

        self.step("2. A second write to that folder")?;
        let granted = first == Decision::Approved(ScopeKind::Session);
        let second = self.write("notes/todo.md", Decision::Approved(ScopeKind::Once))?;
        check(
            (second == Decision::NotAsked) == granted,
            "it passes exactly when the first was signed for the session",
        )?;
        if granted {
            print("   It passed without a question: the session grant covers that folder.")?;
        }

        self.step("3. A write to another folder asks")?;
        let third = self.write("src/extra.rs", Decision::Denied)?;
        check(third != Decision::NotAsked, "another folder asks")?;

        self.step("4. A forbidden read is refused, and nobody is asked")?;
        let read = self.call("files__read", json!({"path": "notes/../secrets/token"}))?;
        check(
            read == CallResult::Refused(Reason::PolicyForbids.to_string()),
            "policy forbids the read",
        )?;

        self.step("5. A replayed signature is refused")?;
        self.replay()?;

        self.step("6. One signature confines a whole program: `countersign run`")?;
        #[cfg(target_os = "linux")]
        confined::show(self.control, self.signer, &self.project)?;
        #[cfg(not(target_os = "linux"))]
        print("   SKIPPED: a run needs Linux.")?;

        self.step("7. The audit log verifies")?;
        let report = self.control.audit.verify()?;
        print(&format!(
            "   {} entries are chained, and {} signatures hold.",
            report.entries, report.signatures
        ))
    }

    fn step(&self, title: &str) -> Result<()> {
        print(&format!("\n{}", self.screen.bold(title)))
    }

    /// Has the agent write a file. If the write is held and nobody is at the terminal, `scripted`
    /// decides.
    fn write(&mut self, path: &str, scripted: Decision) -> Result<Decision> {
        let arguments = json!({"path": path, "content": "Written by the demo's agent.\n"});
        let mut call_result = self.call("files__write", arguments)?;
        let mut decision = Decision::NotAsked;
        if let CallResult::Held(id) = &call_result {
            check(!self.project.join(path).exists(), "a held write has not happened")?;
            decision = self.decide(id, scripted)?;
            call_result = self.call("countersign_resume", json!({"approval_id": id}))?;
        }
        let allowed = decision != Decision::Denied;
        check(
            call_result == if allowed { CallResult::Ran } else { CallResult::Denied },
            "the decision reaches the agent",
        )?;
        check(
            self.project.join(path).exists() == allowed,
            "the file exists exactly when it was allowed",
        )?;
        Ok(decision)
    }

    fn decide(&mut self, id: &ApprovalId, scripted: Decision) -> Result<Decision> {
        loop {
            let shown = self.control.approvals.present(id)?;
            print(&format!("\n{}\n", self.screen.request(&shown.presentation)))?;
            let chosen = match self.attended {
                false => scripted,
                true => match terminal::ask_key(
                    "Sign it [o]nce, for the [s]ession, or [d]eny it? ",
                    &['o', 's', 'd'],
                )? {
                    'o' => Decision::Approved(ScopeKind::Once),
                    's' => Decision::Approved(ScopeKind::Session),
                    _ => Decision::Denied,
                },
            };
            let Decision::Approved(kind) = chosen else {
                self.control.approvals.deny(id, Some("not in that folder"))?;
                return print("   person  denies it").map(|()| Decision::Denied);
            };
            let (choice, _) = shown.choose(kind)?;
            let signed = self.signer.sign(self.control.approvals.assertion(
                &shown,
                &choice.scope,
                Channel::Cli,
                self.signer.key_id(),
            )?);
            match self.control.approvals.admit(&signed) {
                Err(refusal) if refusal.reason == Reason::PresentationExpired => continue,
                admitted => admitted?,
            };
            self.signature.get_or_insert(signed);
            return print(&format!("   person  signs \"{kind}\": {}", choice.sentence))
                .map(|()| chosen);
        }
    }

    fn replay(&self) -> Result<()> {
        let Some(signature) = &self.signature else {
            return print("   You signed nothing, so there is none to replay.");
        };
        let refusal = self
            .control
            .approvals
            .admit(signature)
            .err()
            .filter(|refusal| refusal.reason == Reason::ConsentReplayed);
        check(refusal.is_some(), "a signature counts once")?;
        print("   The first signature is handed in again, byte for byte.")?;
        refusal.iter().try_for_each(|refusal| print(&format!("   host    refused, {refusal}")))
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<CallResult> {
        let subject =
            arguments.get("path").or(arguments.get("approval_id")).and_then(Value::as_str);
        print(&format!("   agent   {tool} {}", subject.unwrap_or_default()))?;
        let result = self.agent.call(tool, arguments).map_err(failed)?;
        let outcome = &result["_meta"]["countersign/outcome"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (call_result, message) = match (outcome["status"].as_str(), text(&outcome["reason"])) {
            (None, _) => (CallResult::Ran, text(&result["content"][0]["text"])),
            (Some("pending"), _) => {
                (CallResult::Held(text(&outcome["approval_id"]).into()), "held: pending".to_owned())
            }
            (Some("denied"), reason) => (CallResult::Denied, format!("denied: {reason}")),
            (Some(status), reason) => {
                (CallResult::Refused(reason.clone()), format!("{status}, {reason}"))
            }
        };
        print(&visible(&format!("   host    {message}"))).map(|()| call_result)
    }
}
