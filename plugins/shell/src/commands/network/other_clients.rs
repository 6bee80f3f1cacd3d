//! Text browsers and other HTTP clients. Their options are not known, so each is an `execute`, which also
//! connects to the sites in its command.

use countersign_plugin::path::{self, Kind};

use crate::commands::address;
use crate::context::Context;
use crate::word::Word;

pub(super) fn describe(cx: &mut Context, arguments: &[Word]) {
    cx.execute(&[]);
    let operands = Vec::from_iter(arguments.iter().filter(|word| !word.start().starts_with('-')));
    let urls = operands.iter().filter_map(|word| word.text()).filter(|text| text.contains("://"));
    let sites = Vec::from_iter(urls.filter_map(address::of_web_url));
    sites.iter().for_each(|(site, _)| cx.emit(site.connect()));
    // HTTPie takes `:3000/health` for a page on this machine.
    let is_local = |word: &&Word| [":", "localhost:"].iter().any(|it| word.start().starts_with(it));
    let is_file = |word: &&Word| {
        let file = cx.folder().zip(word.text()).map(|(folder, name)| path::join(&folder, name));
        file.and_then(|file| cx.kind(&file)) == Some(Kind::File)
    };
    let names_no_site =
        operands.is_empty() || operands.iter().any(is_local) || operands.iter().all(is_file);
    if operands.iter().any(|word| word.text().is_none()) || (sites.is_empty() && !names_no_site) {
        cx.unknown_site("the site that it contacts cannot be worked out");
    }
}
