//! Works out which text a file's bytes hold, for a search.

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Decoded<'a> {
    /// UTF-8 or UTF-16.
    Unicode(Cow<'a, str>),
    /// Some 8-bit encoding, read as Latin-1. Only its ASCII characters are certain.
    Guessed(String),
    Binary,
}

pub(crate) fn decode(bytes: &[u8]) -> Decoded<'_> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes.contains(&0) => without_byte_order_mark(bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Decoded::Unicode(text.into()),
            Err(_) => Decoded::Guessed(latin1(bytes)),
        },
    }
}

/// UTF-16 text that is mostly Latin has a zero in every other byte.
fn without_byte_order_mark(bytes: &[u8]) -> Decoded<'_> {
    let pairs = bytes.as_chunks::<2>().0;
    let is_mostly_zero =
        |at: usize| pairs.iter().filter(|pair| pair[at] == 0).count() * 4 > pairs.len() * 3;
    if is_mostly_zero(1) {
        utf16(bytes, u16::from_le_bytes)
    } else if is_mostly_zero(0) {
        utf16(bytes, u16::from_be_bytes)
    } else {
        Decoded::Binary
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded<'_> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    match text {
        Ok(text) if odd_byte.is_empty() && !text.contains('\0') => Decoded::Unicode(text.into()),
        _ => Decoded::Binary,
    }
}

/// Keeps the parts that are valid UTF-8, since a file may mix the two.
fn latin1(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_read_in_either_byte_order_with_or_without_a_mark() {
        let text = "caf\u{e9} needle \u{20ac}\n";
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            for mark in ["\u{feff}", ""] {
                let bytes: Vec<u8> =
                    format!("{mark}{text}").encode_utf16().flat_map(order).collect();
                assert_eq!(decode(&bytes), Decoded::Unicode(text.into()), "{bytes:?}");
            }
        }
    }

    #[test]
    fn other_bytes_are_a_guess_or_binary() {
        assert_eq!(decode(b"caf\xe9 \xc3\xa9"), Decoded::Guessed("caf\u{e9} \u{e9}".into()));
        for bytes in [&b"\x7fELF\x02\x01\0\0needle"[..], b"\xff\xfe\0\0a\0\0\0", b"a\0\0\0", b"\0"]
        {
            assert_eq!(decode(bytes), Decoded::Binary, "{bytes:?}");
        }
    }
}
