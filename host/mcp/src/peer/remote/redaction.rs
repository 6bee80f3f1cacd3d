//! Hiding the secrets that a server repeats, while its message stays valid JSON.

use countersign_consent::Json;

/// Shorter secrets are not redacted, because they would match unrelated text.
pub(super) const MIN_SECRET_BYTES: usize = 8;
const HIDDEN: &str = "[hidden]";

/// Replaces each secret inside a string, and each number that is a secret. All else keeps its spelling.
pub(super) fn redact(json: String, mut secrets: Vec<String>) -> String {
    secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
    if secrets.is_empty() {
        return json;
    }
    let secrets = spellings(secrets);
    let (mut out, mut rest, mut depth) = (String::with_capacity(json.len()), &*json, 0_usize);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => string_length(rest),
            '-' | '0'..='9' => rest.find(|c| !is_in_number(c)).unwrap_or(rest.len()),
            other => other.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        match first {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let replacement = match first {
            '"' => redact_string(token, &secrets),
            // The only number of the outermost object is the id that the host chose.
            '-' | '0'..='9' if depth > 1 => {
                let whole = token.strip_suffix(".0").unwrap_or(token);
                secrets.iter().any(|it| it == token || it == whole).then(|| format!("\"{HIDDEN}\""))
            }
            _ => None,
        };
        out += replacement.as_deref().unwrap_or(token);
        rest = after;
    }
    out
}

/// A string may itself hold JSON, where a secret is escaped once more.
fn spellings(secrets: Vec<String>) -> Vec<String> {
    let mut all = Vec::new();
    for secret in secrets {
        let quoted = Json::String(secret.clone()).text();
        let escaped = &quoted[1..quoted.len() - 1];
        all.extend([escaped.replace('/', "\\/"), escaped.to_owned(), secret]);
    }
    // The longest first, in case one holds another.
    all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    all.dedup();
    all
}

fn is_in_number(c: char) -> bool {
    c.is_ascii_digit() || "+-.eE".contains(c)
}

/// The length of the string that this text starts with, with its quotes.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => return index + 1,
            _ => {}
        }
    }
    text.len()
}

/// None if the string holds no secret. It is decoded first, so that no escape is split or hides one.
fn redact_string(written: &str, secrets: &[String]) -> Option<String> {
    let hide = |text: &str| {
        let holds_secret = secrets.iter().any(|secret| text.contains(secret));
        holds_secret
            .then(|| secrets.iter().fold(text.to_owned(), |all, it| all.replace(it, HIDDEN)))
    };
    match serde_json::from_str::<String>(written) {
        Ok(text) => hide(&text).map(|text| Json::String(text).text()),
        Err(_) => hide(written),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_escaped_and_the_rest_stays_as_it_was() {
        for (secret, given, expected) in [
            ("12345678", "[12345678,912345678,1.12345678]", r#"["[hidden]",912345678,1.12345678]"#),
            ("nineteen", r#""a\nineteen \u00e9""#, r#""a\nineteen \u00e9""#),
            ("one&two/3", r#""\"one\u0026two\/3""#, r#""\"[hidden]""#),
            ("one/two/3", r#""[\"one\\/two\\/3\"]""#, r#""[\"[hidden]\"]""#),
            ("one/two/3", r#""\ud800 one\/two\/3""#, r#""\ud800 [hidden]""#),
        ] {
            let message = |result| format!(r#"{{"id":12345678,"result":{{"a":{result}}}}}"#);
            assert_eq!(redact(message(given), vec![secret.to_owned()]), message(expected));
        }
    }
}
