use std::collections::HashMap;

use countersign_consent::Json;
use countersign_consent::presentation::{
    Contents, Diff, FileChange, Line, LineKind, Value, legible,
};
use proptest::prelude::*;
use proptest::sample::select;
use unicode_normalization::UnicodeNormalization;

/// What is marked, the marks themselves, and their parts.
const PIECES: &[&str] = &[
    "a",
    "e",
    "é",
    "\u{301}",
    " ",
    "   ",
    "\t",
    r"\t",
    "\n",
    r"\n",
    "\r",
    "\\",
    "u{",
    "1b}",
    "\u{1b}",
    r"\u{1b}",
    "\u{200d}",
    "\u{a0}",
    "\u{fe0f}",
    "\0",
    "‹",
    "›",
    "⇥",
    "⇥   ",
    "␣",
    "‹CR›",
    "‹CRLF›",
    "‹newline›",
    "‹typed›",
    "‹no final newline›",
    r"\u{2039}",
    "👍",
    "\"",
    "1",
];

/// What a terminal without colour leaves to the eye: no spaces at the end of a line, nothing of a character
/// that has no width, and no difference between the two ways to write an accent.
fn as_seen<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Vec<String> {
    let is_drawn = |c: &char| !c.is_control() && !matches!(c, '\u{200d}' | '\u{fe0f}');
    let seen = |line: &Line| {
        let drawn: String = line.plain().chars().filter(is_drawn).nfc().collect();
        drawn.replace('\u{a0}', " ").trim_end().to_owned()
    };
    lines.into_iter().map(seen).collect()
}

fn on_one_line(text: &str) -> Vec<String> {
    as_seen([&Line::of(text)])
}

fn as_argument(text: &str) -> Vec<String> {
    as_seen(&Value::argument("body", &text.into()).lines)
}

fn as_new_file(text: &str) -> Vec<String> {
    let lines = text.split_inclusive('\n').map(|line| (LineKind::Added, line.to_owned())).collect();
    let new = Some(Contents::of(text.as_bytes()));
    let file = Some(FileChange { old: None, new, not_compared: None });
    let shown = Diff { lines, file, ..Diff::default() }.shown(None);
    as_seen(shown.lines.iter().map(|line| &line.text))
}

/// Reads the marks back, as a person who knows them would.
fn read_back(mut shown: &str) -> String {
    const MARKS: [(&str, &str); 8] = [
        ("⇥   ", "\t"),
        ("⇥", "\t"),
        ("␣", " "),
        ("‹CR›", "\r"),
        ("‹CRLF›", "\r\n"),
        ("‹newline›", "\n"),
        (r"‹typed›\u{", r"\u{"),
        ("‹no final newline›", ""),
    ];
    let mut text = String::new();
    while let Some(first) = shown.chars().next() {
        if let Some((mark, meaning)) = MARKS.iter().find(|(mark, _)| shown.starts_with(mark)) {
            text += meaning;
            shown = &shown[mark.len()..];
        } else if let Some((digits, rest)) =
            shown.strip_prefix(r"\u{").and_then(|it| it.split_once('}'))
        {
            text.push(char::from_u32(u32::from_str_radix(digits, 16).unwrap()).unwrap());
            shown = rest;
        } else {
            text.push(first);
            shown = &shown[first.len_utf8()..];
        }
    }
    text
}

fn read_file_back(lines: &[String]) -> String {
    let whole = |line: &String| match line.ends_with("‹CRLF›")
        || line.ends_with("‹no final newline›")
    {
        true => read_back(line),
        false => read_back(line) + "\n",
    };
    lines.iter().map(whole).collect()
}

fn texts() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    /// If a text can be read back from what is seen, then no other text looks like it.
    #[test]
    fn a_text_can_be_read_back_from_how_it_looks(text in texts()) {
        prop_assert_eq!(&read_back(&on_one_line(&text)[0]), &text);
        prop_assert_eq!(&read_file_back(&as_new_file(&text)), &text);
    }

    #[test]
    fn any_characters_can_be_read_back_and_none_controls_a_terminal(
        characters in prop::collection::vec(any::<char>(), 0..24)
    ) {
        let text = String::from_iter(characters);
        let shown = legible(&text);
        let has_hidden = shown.contains(|c: char| c.is_control() || c == '\u{202e}');
        prop_assert!(!has_hidden);
        prop_assert_eq!(read_back(&shown), text);
    }
}

#[test]
fn no_two_texts_of_up_to_three_pieces_look_the_same() {
    let pieces = || PIECES.iter().chain(&[""]);
    let pairs = pieces().flat_map(|a| pieces().map(move |b| format!("{a}{b}")));
    let all: Vec<_> = pairs.flat_map(|ab| pieces().map(move |c| format!("{ab}{c}"))).collect();
    for view in [as_argument, as_new_file] {
        let mut seen = HashMap::new();
        for text in &all {
            assert_eq!(*seen.entry(view(text)).or_insert(text), text);
        }
    }
}

#[test]
fn ordinary_text_in_any_language_has_no_marks() {
    for text in [
        r#"printf("a\tb\n"); // 5 < 6 → ok · `x`"#,
        "Grüße, 日本語, Привет, Ελλάδα, 5 μs, हिन्दी, 한국어",
        "👩‍👩‍👧 ❤️ 👍🏽 🇳🇴 1️⃣ 🏳️‍🌈",
    ] {
        assert_eq!(legible(text), text);
    }
}

#[test]
fn what_would_mislead_is_marked() {
    for (text, shown) in [
        ("a\tb", "a⇥   b"),
        ("a  ", "a␣␣"),
        ("a \r\n", "a␣‹CRLF›"),
        ("a\rb", "a‹CR›b"),
        ("\u{202e}", r"\u{202e}"),
        (r"\u{202e}", r"‹typed›\u{202e}"),
        ("‹CR›", r"\u{2039}CR›"),
        ("p\u{430}ypal", r"p\u{430}ypal"),
        ("e\u{301}", r"e\u{301}"),
        ("👍\u{200d}👍", r"👍\u{200d}👍"),
        ("👍\u{e0041}", r"👍\u{e0041}"),
    ] {
        assert_eq!(legible(text), shown);
    }
}

fn lines_of(json: &str) -> Vec<String> {
    Value::argument("a", &Json::parse(json).unwrap()).lines.iter().map(Line::plain).collect()
}

#[test]
fn a_body_reads_as_text_wherever_it_is() {
    assert_eq!(lines_of(r#""Dear \"Ann\",\n\nBye\n""#), ["Dear \"Ann\",", "", "Bye‹newline›"]);
    assert_eq!(
        lines_of(r#"[{"path":"a.md","content":"one\ntwo","n":1}]"#),
        ["‹[0].path› a.md", "‹[0].content›", "one", "two", "‹[0].n› 1"]
    );
    assert_eq!(lines_of(r#"{"› x":"one\ntwo"}"#), [r#"{"› x":"one\ntwo"}"#]);
}

#[test]
fn a_string_never_looks_like_another_kind_of_value() {
    for json in ["true", r#""true""#, "7", r#""7""#, "[]", r#""[]""#, r#""""#, r#""\"a\"""#] {
        assert_eq!(lines_of(json), [json]);
    }
}

#[test]
fn base64_says_what_it_holds() {
    let png = format!("iVBORw0KGgo{}", "A".repeat(61));
    for text in [png.clone(), format!("data:text/plain;base64,{png}")] {
        let lines = lines_of(&format!("\"{text}\""));
        assert!(lines[0].starts_with("‹base64: PNG image, 54 bytes, sha256:"), "{lines:?}");
        assert_eq!(lines[1], text);
    }
    assert_eq!(lines_of(&format!("\"{}\"", "a0".repeat(32))).len(), 1);
}
