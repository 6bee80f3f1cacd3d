//! curl: the sites that it contacts, and the files that its options read and write.

use super::web::{self, Request};
use crate::commands::address;
use crate::commands::programs::mail;
use crate::context::Context;
use crate::options::Options;
use crate::word::Word;

const CURL: &str = "-s|--silent -S|--show-error -f|--fail --fail-with-body -v|--verbose \
    -i|--include -I|--head -L|--location --max-redirs= -k|--insecure --compressed -N|--no-buffer \
    -#|--progress-bar --no-progress-meter -g|--globoff -G|--get -4|--ipv4 --http1.1 --http2 \
    --tlsv1.2 --proto= --noproxy= -m|--max-time= --connect-timeout= --retry= --retry-delay= \
    --retry-max-time= --retry-connrefused --retry-all-errors -r|--range= -C|--continue-at= \
    -A|--user-agent= -e|--referer= -u|--user= -X|--request= --url= -H|--header= -b|--cookie= \
    -w|--write-out= -d|--data= --data-binary= --data-raw= --data-urlencode= --json= -F|--form= \
    --form-string= -T|--upload-file= -o|--output= -O|--remote-name --output-dir= --create-dirs \
    -D|--dump-header=> -c|--cookie-jar=> --cacert=< -V|--version \
    -K|--config=< -x|--proxy= --resolve= --connect-to= --unix-socket=";
const REROUTING: &str = "-K -x --resolve --connect-to --unix-socket";
const DATA: &str = "-d --data-binary --data-raw --data-urlencode --json";
const GLOBS: [char; 2] = ['{', '['];

pub(super) fn curl(cx: &mut Context, arguments: &[Word]) {
    let options = cx.options(CURL, arguments);
    if options.has_any(REROUTING) {
        cx.unknown_site("it may contact another site than its URL names");
    }
    for (site, _) in options.values("-x").filter_map(Word::text).filter_map(address::of_url) {
        cx.emit(site.connect());
    }
    let sends_a_file = read_inputs(cx, &options);
    let request = Request {
        sends: sends_a_file
            || options.has_any("-F --form-string -T")
            || (options.has_any(DATA) && !options.has("-G"))
            || !options.values("-X").all(web::only_reads),
        follows_redirects: options.has("-L"),
    };
    let urls: Vec<_> = options.operands.iter().chain(options.values("--url")).collect();
    for url in &urls {
        match url.text().and_then(|url| url.strip_prefix("file://")) {
            Some(path)
                if path.starts_with('/') && !path.contains(['%', '?', '#', '{', '[', '\\']) =>
            {
                // curl removes `..` from the text, before any link is followed.
                let file = Word::known(&countersign_plugin::path::join("/", path));
                if options.has("-T") {
                    cx.unknown("it uploads to a local path")
                } else {
                    cx.read(&file)
                }
            }
            _ => request.describe(cx, &options, url),
        }
    }
    mail::send_by_curl(cx, arguments);
    write_outputs(cx, &options, &urls);
}

/// Emits a read for each file that an option names, and says whether any goes into the request.
fn read_inputs(cx: &mut Context, options: &Options) -> bool {
    let mut sends_a_file = false;
    for flag in &options.flags {
        let Some(value) = &flag.value else { continue };
        match input(flag.name, value) {
            Input::Text => {}
            Input::File(file) => {
                sends_a_file = true;
                if !file.is("-") {
                    cx.read(&file);
                }
            }
            Input::Cookies => cx.read(value),
            Input::Unclear => {
                cx.unknown("the files that an option of curl names cannot be worked out")
            }
        }
    }
    sends_a_file
}

enum Input {
    Text,
    File(Word),
    /// The value is a file, from which only a site's own cookies are sent to it.
    Cookies,
    Unclear,
}

fn input(flag: &str, value: &Word) -> Input {
    let (start, is_known) = (value.start(), value.text().is_some());
    let text_if = |is_text: bool| if is_text { Input::Text } else { Input::Unclear };
    match flag {
        "-d" | "--data-binary" | "--json" | "-H" if start.starts_with('@') => {
            Input::File(value.after(1))
        }
        "-d" | "--data-binary" | "--json" | "-H" => text_if(is_known || !start.is_empty()),
        // A format can send its output to a file, with `%output{NAME}`.
        "-w" => text_if(is_known && !start.starts_with('@') && !start.contains("%output")),
        "--data-urlencode" => match start.find('@') {
            _ if start.contains('=') => Input::Text,
            Some(at) => Input::File(value.after(at + 1)),
            None => text_if(is_known),
        },
        "-b" if start.contains('=') || value.is("") || value.is("-") => Input::Text,
        "-b" => Input::Cookies,
        "-T" if value.is(".") => Input::File(Word::known("-")),
        "-T" if start.contains(GLOBS) => Input::Unclear,
        "-T" => Input::File(value.clone()),
        "-F" => value.text().map_or(Input::Unclear, form_field),
        _ => Input::Text,
    }
}

/// `name=text`, `name=@file` or `name=<file`, and after a `;` the part's type, name or headers.
fn form_field(field: &str) -> Input {
    let content = field.split_once('=').map_or("", |(_, content)| content);
    let (content, attributes) = content.split_once(';').unwrap_or((content, ""));
    match content.strip_prefix(['@', '<']) {
        _ if attributes.contains(['@', '<', ',']) => Input::Unclear,
        Some(file) if file.contains([',', '"']) || file.trim() != file => Input::Unclear,
        Some(file) => Input::File(Word::known(file)),
        None => Input::Text,
    }
}

fn write_outputs(cx: &mut Context, options: &Options, urls: &[&Word]) {
    let folder = options.value("--output-dir");
    let mut files = Vec::new();
    for output in options.values("-o").filter(|output| !output.is("-")) {
        files.push(match (output.text(), folder) {
            // `#1` stands for what a pattern in the URL matched.
            (Some(name), _) if name.contains('#') => None,
            (_, None) => Some(output.clone()),
            (name, Some(_)) => name.and_then(|name| web::in_folder(folder, name)),
        });
    }
    if options.has("-O") {
        let name = |url| web::file_name(url).map(|(name, _)| name).filter(|name| !name.is_empty());
        files.extend(urls.iter().map(|url| web::in_folder(folder, name(url)?)));
    }
    for file in files {
        match file {
            Some(file) => cx.write(&file),
            None => cx.unknown("the name of the file that it saves cannot be worked out"),
        }
    }
}
