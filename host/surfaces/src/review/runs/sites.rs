//! The sites that a run may reach or has tried, and revoking one.

use countersign_consent::Result;
use countersign_consent::text::count;
use countersign_control::runs::{RunListing, SiteListing, SiteStatus};
use crossterm::event::KeyCode::{self, Char, Esc};

use super::terms::follow;
use crate::review::keys::distance;
use crate::review::list::{List, Row};
use crate::review::stack::{Next, Screen};
use crate::review::table::{self, PAGE};
use crate::review::text::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, centred, paragraph};
use crate::review::view::{Body, Context, Footer, Mode};
use crate::terminal::shorten_middle;

pub(super) struct Sites {
    run: RunListing,
    list: List,
    is_asking: bool,
}

impl Sites {
    pub(super) fn of(run: RunListing) -> Self {
        Self { run, list: List::default(), is_asking: false }
    }

    fn site(&self) -> Option<&SiteListing> {
        self.run.sites.iter().find(|it| Some(&it.site) == self.list.selected.as_ref())
    }
}

fn row(SiteListing { site, status, detail, grants }: &SiteListing) -> Row {
    let style = match status {
        SiteStatus::Waiting => CAUTION,
        SiteStatus::Refused | SiteStatus::Denied => BAD,
        SiteStatus::Approved | SiteStatus::Signed => GOOD,
        SiteStatus::NotGranted => DIM,
    };
    Row::new(site)
        .cell(status, style)
        .cell(site, PLAIN)
        .details(status.word(), [detail])
        .details("grant", grants)
}

impl Screen for Sites {
    fn reload(&mut self, context: &mut Context) -> Result<Next> {
        let next = follow(&mut self.run, context)?;
        self.list.reload(self.run.sites.iter().map(row).collect());
        self.is_asking &= self.site().is_some_and(|site| !site.grants.is_empty());
        Ok(next)
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.list.rows.is_empty() {
            let words = ["This run has no site.", "A connection to one will ask you first."];
            return centred(words, BOLD, width, height).into();
        }
        let title = format!("Sites of {} in {}", self.run.program, self.run.project);
        let mut lines = paragraph(&shorten_middle(&title, width), BOLD, width);
        if let others @ 1.. = self.run.other_sites {
            let text =
                format!("It has tried {} too. History has those.", count(others, "other site"));
            lines.extend(paragraph(&text, CAUTION, width));
        }
        let room = height.saturating_sub(lines.len());
        lines.extend(table::lines(&mut self.list, &["STATUS", "SITE"], "audit list", width, room));
        lines.into()
    }

    fn footer(&self, width: usize) -> Footer {
        match self.site() {
            Some(SiteListing { site, .. }) if self.is_asking => {
                let question = format!("Revoke {site}? Its open connections are closed.");
                let lines = paragraph(&question, CAUTION, width);
                Footer { lines, ..Footer::hints(&[("y", "yes"), ("n", "no")]) }
            }
            Some(site) if !site.grants.is_empty() => {
                Footer::hints(&[("x", "revoke"), ("Esc", "back"), ("↑↓", "select")])
            }
            _ => Footer::hints(&[("Esc", "back"), ("↑↓", "select")]),
        }
    }

    fn mode(&self) -> Mode {
        if self.is_asking { Mode::Asking } else { Mode::Browsing }
    }

    fn press(&mut self, key: KeyCode, Context { control, feedback, .. }: &mut Context) -> Next {
        let was_asking = std::mem::take(&mut self.is_asking);
        match (key, self.site()) {
            (Char('y'), Some(site)) if was_asking => {
                match site.grants.iter().try_for_each(|id| control.grants.revoke(id.as_str())) {
                    Ok(()) => feedback.notify(&format!("Revoked {}.", site.site)),
                    Err(refusal) => feedback.warn(refusal),
                }
            }
            _ if was_asking => {}
            (Esc, _) => return Next::Back,
            (Char('x'), Some(site)) if !site.grants.is_empty() => self.is_asking = true,
            (Char('x'), Some(site)) if site.status == SiteStatus::Signed => {
                feedback.warn("This site is in the run's terms. To take it away, end the run.");
            }
            _ => distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
        Next::Stay
    }
}
