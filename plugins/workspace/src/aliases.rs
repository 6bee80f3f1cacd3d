//! The server takes `fileId` for `file_id`, and so on for every argument.

use std::borrow::Cow;

use countersign_plugin::serde_json::Map;
use countersign_plugin::{Call, Failure, Result, Value};
use tool_table::Tool;

/// The call with its arguments under the names that the server will give them. The host still
/// marks such a call `unknown`, but rules are checked against what it really acts on.
/// Use the answer only for its tool and arguments.
pub(crate) fn renamed<'a>(call: &'a Call, tool: &Tool) -> Result<Cow<'a, Call>> {
    let real_name = |name: &str| {
        let snake = snake_case(name);
        (!tool.takes(name) && tool.takes(&snake)).then_some(snake)
    };
    if call.arguments().entries().all(|(name, _)| real_name(name).is_none()) {
        return Ok(Cow::Borrowed(call));
    }
    let mut arguments = Map::new();
    for (name, value) in call.arguments().entries() {
        let name = real_name(name).unwrap_or_else(|| name.into());
        if arguments.insert(name.clone(), value.clone()).is_some() {
            return Err(Failure::invalid(format!(
                "`{name}` is given in two spellings; keep that one"
            )));
        }
    }
    Call::new(&call.tool, &Value::Object(arguments).to_string(), "{}").map(Cow::Owned)
}

/// A word starts at a capital that follows a small letter or digit, or that ends a run of capitals.
fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut previous = ' ';
    let mut rest = name.chars().peekable();
    while let Some(letter) = rest.next() {
        let ends_run =
            previous.is_ascii_uppercase() && rest.peek().is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase()
            && (previous.is_ascii_lowercase() || previous.is_ascii_digit() || ends_run)
        {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
        previous = letter;
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn names_are_folded_as_the_server_folds_them() {
        for name in ["fileId", "fileID", "FileId", "FILEId", "FILE_ID", "file_id"] {
            assert_eq!(snake_case(name), "file_id", "{name}");
        }
        assert_eq!(snake_case("base64Content"), "base64_content");
        assert_eq!(snake_case("fileid"), "fileid");
    }
}
