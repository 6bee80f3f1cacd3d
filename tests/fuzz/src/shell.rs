//! The hook's reading of a command ends on any text, and nothing after a person's verb hides it.

use countersign_consent::Json;

fn is_denied(command: String) -> bool {
    let arguments = Json::Object(vec![("command".to_owned(), Json::String(command))]);
    crate::hook::shell::check("Bash", &arguments).is_err()
}

pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    assert!(is_denied(format!("countersign approve {text}")));
    if is_denied(text.to_owned()) {
        assert!(is_denied(format!("sh -c '{}'", text.replace('\'', r"'\''"))));
    }
}
