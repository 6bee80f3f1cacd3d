//! A throwaway installation with a long audit log.

use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::decide::Cover;
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::ids::{ApprovalId, GrantId, SessionId};
use countersign_consent::signed::{Channel, Claim, Proof, PublicKey, Signed, Stamp};
use countersign_consent::snapshot::{self, Snapshot, Trust};
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json};
use countersign_ledger::audit::{Entry, Event, GENESIS, Kind};
use countersign_ledger::{
    Authorization, CallRecord, Commit, Executor, Identity, Lineage, Staged, fresh, wall_time,
};
use ed25519_dalek::{Signer, SigningKey};
use fastrand::Rng;

use crate::Result;

pub(crate) const PROJECT: &str = "/home/ada/work/storefront";
/// It is named by a few entries, the first of them near the start of the log.
pub(crate) const RARE_FILE: &str = "quarterly-résumé.md";
/// The time between entries, which spreads a million of them over about a year.
pub(crate) const STEP_MS: u64 = 30_000;

pub(crate) struct Installation {
    home: tempfile::TempDir,
    /// The time of the first entry that is added.
    pub(crate) start: Moment,
    /// Stands in for every signature in the log, since a search checks none.
    signed: Signed,
}

impl Installation {
    pub(crate) fn new() -> Result<Self> {
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let key = SigningKey::from_bytes(&[7; 32]);
        let public = PublicKey(key.verifying_key().to_bytes());
        let text = Json::of(&Snapshot { version: snapshot::VERSION, ..Snapshot::default() }).text();
        let lineage = Lineage {
            installation: fresh(),
            generation: 1,
            paused: false,
            key: public,
            snapshot: Digest::of(&text),
            decided: GENESIS,
        };
        let staged = Staged::fresh(home.path(), &lineage)?;
        let state = staged.signing_state()?;
        let stamp = Stamp {
            installation: state.installation,
            generation: state.generation,
            channel: Channel::Cli,
            key_id: public.id(),
            nonce: fresh(),
            time: state.now,
            audit_head: state.audit_head,
        };
        let subject = Trust { snapshot: lineage.snapshot, replaces: None };
        let claim = Claim { stamp, subject }.unsigned();
        let proof = Proof::Ed25519(key.sign(claim.message().as_bytes()).to_bytes().into());
        let signed = Signed { claim, proof };
        staged.trust_first(&text, &signed)?;
        staged.install()?;
        Ok(Self { home, start: Moment(wall_time().0 - 1_100_000 * STEP_MS), signed })
    }

    pub(crate) fn home(&self) -> &Path {
        self.home.path()
    }

    /// The bytes in a file of the state directory, or in the files of a folder.
    pub(crate) fn size_of(&self, name: &str) -> Result<u64> {
        let path = self.home().join(name);
        let Ok(files) = path.read_dir() else { return Ok(path.metadata()?.len()) };
        files.map(|file| Ok(file?.metadata()?.len())).sum()
    }

    /// Writes entries straight to the database, which is far quicker than making that many calls.
    /// `visit` is given every entry of the log, including those that were there before.
    pub(crate) fn add_entries(&self, total: u64, mut visit: impl FnMut(&Entry)) -> Result<()> {
        let ledger = countersign_ledger::open_control(self.home())?;
        ledger.audit_entries(&Default::default())?.iter().for_each(&mut visit);
        let mut head = ledger.summary()?.audit_head;
        let mut database = rusqlite::Connection::open(self.home().join("countersign.db"))?;
        let tx = database.transaction()?;
        // One grant at the very start covers calls to the very end, so its signature is far to seek.
        let (mut rng, mut session, grant) = (Rng::with_seed(1), fresh(), fresh::<GrantId>());
        let mut events = vec![Event::new(Kind::Grant).subject(&grant).signed(&self.signed)];
        for number in 0.. {
            for event in events {
                let time = Moment(self.start.0 + head.seq * STEP_MS);
                let entry = Entry { seq: head.seq + 1, time, prev: head.hash, event };
                let text = serde_json::to_string(&entry)?;
                (head.seq, head.hash) = (entry.seq, Digest::of(&text));
                let row = (head.seq, text, head.hash.to_string());
                tx.prepare_cached("INSERT INTO audit VALUES (?, NULL, ?, ?)")?.execute(row)?;
                visit(&entry);
            }
            if head.seq >= total {
                break;
            }
            if number % 500 == 0 {
                session = fresh();
            }
            let is_rare = number % 300_000 == 100;
            let path = if is_rare { format!("{PROJECT}/{RARE_FILE}") } else { any_path(&mut rng) };
            events = self.call(&mut rng, path, &session, &grant, head.seq + 1);
        }
        Ok(tx.commit()?)
    }

    /// The entries of one call: 80% are reads, 17% writes under a grant, and 3% signed one by one.
    fn call(
        &self,
        rng: &mut Rng,
        path: String,
        session: &SessionId,
        grant: &GrantId,
        seq: u64,
    ) -> Vec<Event> {
        let (actor, server) = if rng.bool() { ("claude", "files") } else { ("codex", "shell") };
        let event = |category, tool: &str| Event {
            actor: Some(actor.to_owned()),
            session: Some(session.clone()),
            server: Some(server.to_owned()),
            tool: Some(tool.to_owned()),
            effects: vec![(&effect(category, path.clone())).into()],
            ..Event::new(Kind::Call)
        };
        let allowed =
            |event: Event, cover| Event { covers: vec![cover], ..event.outcome("allowed") };
        let write = || event(Category::Update, "write_file");
        let receipt =
            |call, outcome| Event { kind: Kind::Receipt, call, ..write().outcome(outcome) };
        match rng.u8(..100) {
            ..80 => vec![allowed(event(Category::Read, "read_text_file"), Cover::Waiver)],
            80..97 => {
                let outcome = if rng.u32(..20_000) == 0 { "outcome-unknown" } else { "done" };
                vec![allowed(write(), Cover::Timed(grant.clone())), receipt(Some(seq), outcome)]
            }
            _ => {
                let id: ApprovalId = fresh();
                let decision = write().subject(&id).outcome("approved").signed(&self.signed);
                vec![
                    write().subject(&id).outcome("asked"),
                    Event { kind: Kind::Decision, ..decision },
                    allowed(write().subject(&id), Cover::Approval(id)),
                    receipt(Some(seq + 2), "done"),
                ]
            }
        }
    }

    /// Commits reads as a host does, and returns how long each took.
    pub(crate) fn commit_reads(&self, reads: usize) -> Result<Vec<Duration>> {
        let (ledger, mut rng) = (countersign_ledger::open(self.home())?, Rng::with_seed(2));
        let who = Identity { actor: "claude".to_owned(), token: None, agent_token: None };
        let (session, view) = (ledger.join(&who)?, ledger.view()?);
        let commit = |_| {
            let path = any_path(&mut rng);
            let call = CallRecord {
                revision: view.revision,
                session: &session,
                key: Digest::of(&path),
                server: "files",
                tool: "read_text_file",
                effects: &[effect(Category::Read, path)],
                charges: &[],
                executor: Executor::Host,
                details: None,
                history: Default::default(),
                resumes: None,
                revises: None,
            };
            let began = Instant::now();
            match ledger.commit(&call, Authorization::WaiversAndGrants(&[Cover::Waiver]))? {
                Commit::Recorded(_) => Ok(began.elapsed()),
                other => Err(format!("a read was not recorded: {other:?}").into()),
            }
        };
        (0..reads).map(commit).collect()
    }
}

/// Nearly every path is new, which is the hardest case for the index.
fn any_path(rng: &mut Rng) -> String {
    let folder = ["checkout", "catalog", "accounts", "shipping"][rng.usize(..4)];
    let extension = ["rs", "ts"][rng.usize(..2)];
    format!("{PROJECT}/src/{folder}/part{}/file_{:06x}.{extension}", rng.u8(..), rng.u32(..1 << 24))
}

fn effect(category: Category, path: String) -> Effect {
    Effect::new(category, Some(Resource::Path(path)), Extent::Itself)
}
