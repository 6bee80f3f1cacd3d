//! A server's corrected tools and its grant, as they are shown and then signed with one passphrase.

use countersign_consent::classification::Classification;
use countersign_consent::ids::GrantId;
use countersign_consent::presentation::ShownDiff;
use countersign_consent::text::{count, listed, visible};
use countersign_consent::{Digest, Result};

use super::{Classifications, GrantChoice, ServerTools, ToolChoice, file, put_in_force};
use crate::grants::{GrantDraft, Grants};
use crate::signer::Signer;

/// All that one passphrase would sign. Its text is escaped.
pub struct ClassificationDraft {
    /// The tools whose classification would change.
    pub tools: Vec<ToolDraft>,
    /// The server, the totals and the grant, each under a label.
    pub rows: Vec<(&'static str, String)>,
    changes: Vec<Classification>,
    grant: Option<GrantDraft>,
}

pub struct ToolDraft {
    pub name: String,
    /// What has changed in its definition.
    pub change: Option<ShownDiff>,
    pub effects: Vec<String>,
    /// The effects in force, if these replace them.
    pub replaced: Option<String>,
}

/// What came of signing a draft.
#[derive(Default)]
pub struct Classified {
    pub tools: usize,
    /// The grant, and how many waiting requests it covers.
    pub grant: Option<(GrantId, usize)>,
}

impl ClassificationDraft {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.grant.is_none()
    }

    /// Two drafts with the same digest would sign the same things.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&(&self.changes, self.grant.as_ref().map(|draft| &draft.terms)))
    }
}

impl Classified {
    pub fn sentence(&self) -> String {
        let mut text = match self.tools {
            0 => "No classification has changed.".to_owned(),
            tools => format!("Classified {}.", count(tools, "tool")),
        };
        match &self.grant {
            Some((id, 0)) => text += &format!(" Granted {id}."),
            Some((id, released)) => {
                text += &format!(
                    " Granted {id}, which covers {}.",
                    count(*released, "waiting request")
                );
            }
            None => {}
        }
        text
    }
}

impl Classifications {
    /// Works out what would be signed. It is quick enough to call after each correction, because it leaves
    /// out [`Self::check`], which must be called before signing.
    pub fn draft(&self, server: &ServerTools, grant: GrantChoice) -> Result<ClassificationDraft> {
        let grant = server.grant(grant).map(|it| self.grants().draft(&it)).transpose()?;
        let changed: Vec<_> = server.tools.iter().filter(|tool| tool.is_change()).collect();
        let mut rows = vec![("server", server.program_text())];
        if !changed.is_empty() {
            let (tools, totals) = (count(changed.len(), "tool"), tally(changed.iter().copied()));
            rows.push(("classify", format!("{tools}: {totals}")));
        }
        if let altered @ 1.. = changed.iter().filter(|tool| tool.change.is_some()).count() {
            let altered = count(altered, "definition");
            rows.push(("changed", format!("the server has changed {altered}, as shown above")));
        }
        if let Some(GrantDraft { terms, notes, .. }) = &grant {
            rows.push(("grant", format!("without asking, agents may {}", terms.sentence())));
            rows.extend(notes.iter().map(|note| ("note", note.clone())));
            let released = self.grants().would_release(terms)?.into_iter();
            rows.extend(
                released.map(|call| ("releases", format!("{}: {}", call.id, call.headline))),
            );
        }
        let tool = |tool: &&ToolChoice| ToolDraft {
            name: visible(&tool.name),
            change: tool.change.as_ref().map(|diff| diff.shown(None)),
            effects: tool.effects(),
            replaced: tool.replaced(),
        };
        let tools = changed.iter().map(tool).collect();
        Ok(ClassificationDraft { tools, rows, changes: server.changes(), grant })
    }

    /// Puts the changes in force, writes them to the server's table, and makes the grant.
    pub fn sign(&self, signer: &Signer, draft: &ClassificationDraft) -> Result<Classified> {
        let prepared = file::prepare(&*self.ledger, &self.dir, &draft.changes)?;
        put_in_force(&*self.ledger, signer, &draft.changes)?;
        file::place(prepared);
        let granted = draft.grant.as_ref().map(|it| self.grants().sign(signer, &it.terms));
        let grant = granted.transpose().map_err(|refusal| {
            let what = "the tools are classified, but the grant was not made";
            refusal.reason.because(format!("{what}: {}", refusal.detail))
        })?;
        Ok(Classified { tools: draft.changes.len(), grant })
    }

    fn grants(&self) -> Grants {
        Grants { ledger: self.ledger.clone() }
    }
}

/// "12 read, 3 update and 1 unknown".
pub fn tally<'a>(tools: impl Iterator<Item = &'a ToolChoice>) -> String {
    let mut categories: Vec<_> = tools.map(|tool| tool.choice.category).collect();
    categories.sort();
    listed(categories.chunk_by(PartialEq::eq).map(|same| format!("{} {}", same.len(), same[0])))
}
