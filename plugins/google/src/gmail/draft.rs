//! A draft, and the message that holds it. No argument can add a header or a recipient.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use countersign_plugin::http::Method;
use countersign_plugin::serde_json::json;
use countersign_plugin::{Failure, Object, Operation, Outline, Result};

use super::MAILBOX;
use crate::api::Api;
use crate::arguments::{self, with_fields};

/// The bytes in one encoded word, so that its line stays within RFC 2047's 76 characters.
const WORD_BYTES: usize = 39;
/// The bytes in one line of the body, which are 76 characters in base64.
const LINE_BYTES: usize = 57;

pub(crate) struct Draft<'a> {
    /// By header.
    recipients: [(&'static str, Vec<&'a str>); 3],
    subject: &'a str,
    body: &'a str,
}

impl<'a> Draft<'a> {
    pub(crate) fn parse(given: Object<'a>) -> Result<Self> {
        let addresses = |name| -> Result<Vec<&'a str>> {
            let listed = arguments::list(given, name)?.into_iter();
            listed.map(|text| arguments::address(name, text)).collect()
        };
        let subject: &str = given.optional("subject")?.unwrap_or_default();
        if subject.contains(char::is_control) {
            return Err(Failure::invalid(
                "`subject` may not hold a line break or control character",
            ));
        }
        let recipients =
            [("To", addresses("to")?), ("Cc", addresses("cc")?), ("Bcc", addresses("bcc")?)];
        Ok(Self { recipients, subject, body: given.optional("body")?.unwrap_or_default() })
    }

    pub(crate) fn outline(&self) -> Outline {
        let mut outline = Outline::new("Save a draft, without sending it");
        for (header, addresses) in self.addressed() {
            outline = outline.field(*header, addresses.join(", "));
        }
        with_fields(outline, &[("Subject", Some(self.subject))])
    }

    pub(crate) fn plan(&self, api: &Api) -> Operation {
        let body = json!({"message": {"raw": BASE64_URL_SAFE.encode(self.message())}});
        api.request(Method::Post, &format!("{MAILBOX}/drafts"), &[]).plan_json(&body)
    }

    fn addressed(&self) -> impl Iterator<Item = &(&'static str, Vec<&'a str>)> {
        self.recipients.iter().filter(|(_, addresses)| !addresses.is_empty())
    }

    fn message(&self) -> String {
        let header =
            |(name, addresses): &(_, Vec<_>)| format!("{name}: {}", addresses.join(",\r\n "));
        let mut lines: Vec<String> = self.addressed().map(header).collect();
        lines.push(format!("Subject: {}", header_text(self.subject)));
        lines.push("MIME-Version: 1.0".into());
        lines.push("Content-Type: text/plain; charset=UTF-8".into());
        lines.push("Content-Transfer-Encoding: base64".into());
        lines.push(String::new());
        let body = self.body.replace("\r\n", "\n").replace('\n', "\r\n");
        lines.extend(body.as_bytes().chunks(LINE_BYTES).map(|line| BASE64_STANDARD.encode(line)));
        lines.join("\r\n") + "\r\n"
    }
}

/// Short ASCII stays as it is, unless a mail reader would decode it into something else.
fn header_text(text: &str) -> String {
    if text.is_ascii() && text.len() <= 69 && !text.contains("=?") {
        return text.into();
    }
    let (mut words, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.floor_char_boundary(WORD_BYTES));
        words.push(format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(word)));
        rest = after;
    }
    words.join("\r\n ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_decodes_to_itself_from_short_lines() {
        for subject in ["\u{e9}\u{1f600}".repeat(40), "x".repeat(70), "=?UTF-8?Q?=0D=0A?=".into()] {
            let header = format!("Subject: {}", header_text(&subject));
            let word = |line: &str| {
                assert!(line.len() <= 76, "{line}");
                let encoded = line.split_once("=?UTF-8?B?").unwrap().1.strip_suffix("?=").unwrap();
                String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
            };
            assert_eq!(header.split("\r\n").map(word).collect::<String>(), subject);
        }
    }
}
