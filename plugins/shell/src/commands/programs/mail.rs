//! Programs that send mail. Each shares once for each recipient.

use countersign_plugin::{Effect, NOT_KNOWN, Operand};

use crate::context::Context;
use crate::options::{Options, Order};
use crate::word::{Stream, Word};

const MAIL: &str = "-s|--subject= -c= -b= -r|--return-address= -A|--attach= -a= -v -n";
const SENDMAIL: &str = "-t|--read-recipients -f|--from= -F= -i -oi -v -a|--account=";
const SWAKS: &str = "-t|--to= --cc= --bcc= -f|--from= -s|--server= -p|--port= --body= \
    --header|--add-header= --h-Subject= --attach= --tls|-tls -a|--auth=? -au|--auth-user= \
    -ap|--auth-password=";

pub(super) fn send(cx: &mut Context, arguments: &[Word]) {
    cx.execute(&[]);
    let (list, addressing) = match cx.name() {
        "sendmail" | "msmtp" | "ssmtp" | "esmtp" => (SENDMAIL, &[][..]),
        "swaks" => (SWAKS, &["-t", "--cc", "--bcc"][..]),
        _ => (MAIL, &["-c", "-b"][..]),
    };
    let options = Options::parse(&[list], arguments, Order::Mixed);
    let words = addressing.iter().flat_map(|flag| options.values(flag)).chain(&options.operands);
    let mut found: Vec<_> = words.flat_map(in_word).collect();
    // In some versions `-a` attaches a file, and in others it adds a header.
    for header in options.values("-a").filter(|_| list == MAIL) {
        found.extend(header.text().map_or_else(|| in_word(header), recipients::in_message));
    }
    if list == SENDMAIL && options.has("-t") {
        found.extend(match &cx.stdin {
            Stream::Text(message) => recipients::in_message(message),
            _ => vec![NOT_KNOWN.into()],
        });
    }
    if found.is_empty() || options.problem.is_some() {
        found.push(NOT_KNOWN.into());
    }
    share_with(cx, &found);
}

/// `git send-email` also writes to the people whom its settings and the patches name.
pub(crate) fn send_patches(cx: &mut Context, arguments: &[Word]) {
    share_with(cx, &[in_options("--to= --cc= --bcc=", arguments), vec![NOT_KNOWN.into()]].concat());
}

/// curl sends mail to each `--mail-rcpt`. It has no such recipient unless it is a mail client.
pub(crate) fn send_by_curl(cx: &mut Context, arguments: &[Word]) {
    share_with(cx, &in_options("--mail-rcpt=", arguments));
}

fn in_options(list: &'static str, arguments: &[Word]) -> Vec<String> {
    let options = Options::parse(&[list], arguments, Order::Mixed);
    options.flags.iter().filter_map(|flag| flag.value.as_ref()).flat_map(in_word).collect()
}

fn in_word(word: &Word) -> Vec<String> {
    word.text().map_or_else(|| vec![NOT_KNOWN.into()], recipients::in_list)
}

fn share_with(cx: &mut Context, people: &[String]) {
    people.iter().for_each(|to| cx.emit(Effect::share(Operand::None).fact(recipients::TO, to)));
}
