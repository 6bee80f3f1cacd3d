//! What curl and wget have in common.
//!
//! A request is judged on the site that its URL names. That site chooses where a redirect leads, and
//! nothing here can see it.

use countersign_plugin::{Effect, Operand};

use crate::commands::address;
use crate::context::Context;
use crate::options::Options;
use crate::word::Word;

#[derive(Clone, Copy)]
pub(super) struct Request {
    /// Whether it has a body, or a method that is not for reading.
    pub(super) sends: bool,
    pub(super) follows_redirects: bool,
}

impl Request {
    pub(super) fn describe(self, cx: &mut Context, options: &Options, url: &Word) {
        // After an option that is not listed, an operand may be that option's value and not a host.
        if options.problem.is_some() && !url.start().contains("://") {
            return cx.unknown_site("the site that it contacts cannot be worked out");
        }
        let is_whole = |rest: &str| url.text().is_some() || (url.is_single() && !rest.is_empty());
        let site = address::of_web_url(url.start()).filter(|(_, rest)| is_whole(rest));
        match &site {
            Some((site, _)) => cx.emit(site.connect()),
            None => cx.unknown_site("the site that it contacts cannot be worked out"),
        }
        // A redirect can take a body from this machine to another.
        let stays_here =
            site.is_some_and(|(site, _)| site.is_this_machine()) && !self.follows_redirects;
        if self.sends && !stays_here {
            cx.emit(Effect::share(Operand::None));
        }
    }
}

pub(super) fn only_reads(method: &Word) -> bool {
    ["GET", "HEAD", "OPTIONS"].iter().any(|reading| method.is(reading))
}

/// The last name in a URL's path, and its query. None where a program could name the file otherwise.
pub(super) fn file_name(url: &Word) -> Option<(&str, Option<&str>)> {
    let (_, rest) = address::of_web_url(url.text()?)?;
    let rest = rest.split('#').next().unwrap_or_default();
    let (path, query) =
        rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+=&,@~".contains(c));
    (is_plain(name) && query.is_none_or(is_plain) && !matches!(name, "." | ".."))
        .then_some((name, query))
}

/// A file in the folder that an option names, or else in the current one.
pub(super) fn in_folder(folder: Option<&Word>, name: &str) -> Option<Word> {
    let Some(folder) = folder else { return Some(Word::known(name)).filter(|_| name != "-") };
    let folder = folder.text().filter(|folder| !folder.is_empty())?;
    Some(Word::known(&format!("{folder}/{name}")))
}
