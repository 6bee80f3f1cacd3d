//! A throwaway installation: the `reads-pass` preset, the `fs` plugin, and a grant to write in `src`.

use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_consent::Digest;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::ScopeKind;
use countersign_consent::grant::Target;
use countersign_consent::ids::Nonce;
use countersign_consent::signed::{Channel, Signed};
use countersign_control::audit::{Entry, Filter};
use countersign_control::{Control, GrantRequest, Passphrase, Proposal, Signer};
use countersign_ledger::fresh;
use countersign_policy::Preset;
use serde_json::{Value, json};

use crate::client::Client;
use crate::{Result, echo};

pub(crate) struct Installation {
    pub(crate) control: Control,
    signer: Signer,
    project: PathBuf,
}

impl Installation {
    /// Half of the `policies` forbid a folder of the project's, and half permit one.
    pub(crate) fn new(folder: &Path, policies: usize) -> Result<Self> {
        let (home, project) = (folder.join("state"), folder.join("project"));
        std::fs::create_dir_all(home.join("policies"))?;
        std::fs::create_dir_all(project.join("src"))?;
        std::fs::write(project.join("src/main.rs"), "fn main() {}\n")?;
        let rule = |n: usize| {
            let (effect, path) =
                (["forbid", "permit"][n % 2], json!(project.join(format!("p{n}"))));
            format!("{effect} (principal, action, resource in Path::{path});\n")
        };
        let rules: String = (0..policies).map(rule).collect();
        std::fs::write(home.join("policies/paths.cedar"), rules)?;

        let passphrase = Passphrase::new(fresh::<Nonce>().as_str());
        let proposal = Proposal::first(&home, Preset::ReadsPass)?;
        countersign_control::init(&home, &proposal, &passphrase)?;
        let control = Control::open(&home)?;
        let this =
            Self { signer: control.key.unlock(Channel::Cli, &passphrase)?, control, project };
        this.wrap()?.call(READ, &this.read())?;
        this.grant("src").map(|()| this)
    }

    pub(crate) fn wrap(&self) -> Result<Client> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command.env("COUNTERSIGN_HOME", self.control.home()).env_remove("COUNTERSIGN_SESSION");
        command.args(["wrap", "--name", "echo", "--plugin", "fs", "--root"]).arg(&self.project);
        Client::on_stdio(command.arg("--").args(echo::command()?))
    }

    pub(crate) fn read(&self) -> Value {
        json!({"path": self.project.join("src/main.rs")})
    }

    pub(crate) fn write(&self, path: &str, bytes: usize) -> Value {
        json!({"path": self.project.join(path), "content": "x".repeat(bytes)})
    }

    pub(crate) fn grant(&self, folder: &str) -> Result<()> {
        let draft = self.control.grants.draft(&GrantRequest {
            project: None,
            categories: vec![Category::Create, Category::Update],
            places: vec![Target::Subtree(Resource::Path(
                self.project.join(folder).display().to_string(),
            ))],
            servers: Vec::new(),
            actor: None,
            session: None,
            lasts: None,
            uses: None,
        })?;
        Ok(self.control.grants.sign(&self.signer, &draft.terms).map(drop)?)
    }

    /// Signs the request that is waiting, if one is, and leaves it to be admitted.
    pub(crate) fn sign_pending(&self) -> Result<Option<Signed>> {
        let Some(request) = self.control.approvals.pending()?.pop() else { return Ok(None) };
        let shown = self.control.approvals.present(&request.id)?;
        let (choice, _) = shown.choose(ScopeKind::Once)?;
        let key = self.signer.key_id();
        Ok(Some(self.signer.sign(self.control.approvals.assertion(
            &shown,
            &choice.scope,
            Channel::Cli,
            key,
        )?)))
    }

    /// Lengthens the audit chain by so many copies of an allowed call's entry. They are written straight
    /// to the database, which is far quicker than making that many calls.
    pub(crate) fn add_entries(&self, entries: usize) -> Result<()> {
        let allowed =
            Filter { outcome: Some("allowed".into()), limit: Some(1), ..Filter::default() };
        let call = self.control.audit.entries(&allowed)?.pop().ok_or("no call was recorded")?;
        let mut database = rusqlite::Connection::open(self.control.home().join("countersign.db"))?;
        let tx = database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let last = "SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1";
        let (seq, hash): (u64, String) = tx.query_row(last, [], |row| row.try_into())?;
        let mut entry = Entry { seq, prev: serde_json::from_value(hash.into())?, ..call };
        for _ in 0..entries {
            entry.seq += 1;
            let text = serde_json::to_string(&entry)?;
            entry.prev = Digest::of(&text);
            let row = (entry.seq, text, entry.prev.to_string());
            tx.prepare_cached("INSERT INTO audit VALUES (?, NULL, ?, ?)")?.execute(row)?;
        }
        Ok(tx.commit()?)
    }
}

pub(crate) const READ: &str = "read_text_file";
pub(crate) const WRITE: &str = "write_file";
