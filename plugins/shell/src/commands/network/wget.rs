//! wget, for single downloads. Its recursive modes are not listed.

use countersign_plugin::Operand;
use countersign_plugin::path::Kind;

use super::web::{self, Request};
use crate::context::Context;
use crate::options::Options;
use crate::word::Word;

const WGET: &str = "-q|--quiet -v|--verbose -nv|--no-verbose -S|--server-response --spider \
    --show-progress --progress= -O|--output-document=> -o|--output-file=> -a|--append-output=> \
    -P|--directory-prefix= -c|--continue -N|--timestamping -nc|--no-clobber -T|--timeout= \
    -t|--tries= --max-redirect= --no-check-certificate --header= -U|--user-agent= --method= \
    --post-data= --post-file=< --body-data= --body-file=< -V|--version";
const BODIES: &str = "--post-data --post-file --body-data --body-file";
const MAX_COPIES: usize = 100;

pub(super) fn wget(cx: &mut Context, arguments: &[Word]) {
    let options = cx.options(WGET, arguments);
    // wget expands a `~` that the shell has left alone.
    let is_unclear = |name| options.values(name).any(|path| path.start().starts_with('~'));
    if ["-O", "-o", "-a", "-P", "--post-file", "--body-file"].into_iter().any(is_unclear) {
        cx.unknown("a path that wget is given cannot be worked out");
    }
    let request = Request {
        sends: options.has_any(BODIES) || !options.values("--method").all(web::only_reads),
        follows_redirects: !options.value("--max-redirect").is_some_and(|most| most.is("0")),
    };
    // An option that is not listed may name a file of URLs.
    if options.problem.is_some() && options.operands.is_empty() {
        cx.unknown_site("the site that it contacts cannot be worked out");
    }
    for url in &options.operands {
        request.describe(cx, &options, url);
        if !options.has_any("-O --spider") && options.problem.is_none() {
            match saved_file(cx, &options, url) {
                Some(file) => cx.write(&file),
                None => cx.unknown("the name of the file that it saves cannot be worked out"),
            }
        }
    }
}

/// Where the URL's own name is taken, wget adds the first number that is free.
fn saved_file(cx: &mut Context, options: &Options, url: &Word) -> Option<Word> {
    let (name, query) = web::file_name(url)?;
    let name = if name.is_empty() { "index.html" } else { name };
    let name = query.map_or(name.to_owned(), |query| format!("{name}?{query}"));
    let copies = (1..MAX_COPIES).map(|number| format!("{name}.{number}"));
    for name in [name.clone()].into_iter().chain(copies) {
        let file = web::in_folder(options.value("-P"), &name)?;
        let path = cx.path(&file)?;
        let path = cx.real(&path);
        let is_named =
            |operand: &Operand| matches!(operand, Operand::Path(other) if cx.real(other) == path);
        let is_free = cx.kind(&path).is_none_or(|kind| kind == Kind::Missing)
            && !cx.effects().any(|effect| is_named(&effect.operand));
        if is_free || options.has_any("-c -N -nc") {
            return Some(file);
        }
        // An earlier part of the command may yet leave this name free.
        if cx.effects().any(|effect| is_named(&effect.operand)) {
            cx.write(&file);
        }
    }
    None
}
