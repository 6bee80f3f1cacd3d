//! One line of a `.gitignore` file. Matching takes at most the product of the two lengths, so no
//! pattern can stall it.

pub(super) struct Pattern {
    pub(super) is_negated: bool,
    folders_only: bool,
    target: Target,
}

enum Target {
    /// A pattern with no slash matches a name at any depth.
    Name(Vec<Token>),
    Path(Vec<Segment>),
}

enum Segment {
    /// `**`
    AnyFolders,
    Name(Vec<Token>),
}

#[derive(PartialEq)]
enum Token {
    Star,
    AnyByte,
    Byte(u8),
    Class(Box<[bool; 256]>),
}

impl Pattern {
    /// None for a comment, a blank line, or a pattern that is malformed and so matches nothing.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let line = without_trailing_spaces(line.strip_suffix(b"\r").unwrap_or(line));
        if line.is_empty() || line.starts_with(b"#") {
            return None;
        }
        let (is_negated, line) = (line.starts_with(b"!"), line.strip_prefix(b"!").unwrap_or(line));
        let (folders_only, line) = (line.ends_with(b"/"), line.strip_suffix(b"/").unwrap_or(line));
        let target = if line.contains(&b'/') {
            Target::Path(segments(line.strip_prefix(b"/").unwrap_or(line))?)
        } else {
            Target::Name(tokens(line)?)
        };
        Some(Self { is_negated, folders_only, target })
    }

    /// `path` starts at the folder that the pattern is for, and ends in `name`.
    pub(super) fn matches(&self, path: &[u8], name: &[u8], is_folder: bool) -> bool {
        if self.folders_only && !is_folder {
            return false;
        }
        match &self.target {
            Target::Name(tokens) => name_matches(tokens, name),
            Target::Path(segments) => wildcard_match(
                segments,
                path.split(|&byte| byte == b'/'),
                |segment| matches!(segment, Segment::AnyFolders),
                |segment, name| matches!(segment, Segment::Name(t) if name_matches(t, name)),
            ),
        }
    }
}

fn name_matches(tokens: &[Token], name: &[u8]) -> bool {
    // Most patterns end in a plain byte, which rules out most names at once.
    if let Some(Token::Byte(last)) = tokens.last()
        && name.last() != Some(last)
    {
        return false;
    }
    let accepts = |token: &Token, byte: u8| match token {
        Token::Star | Token::AnyByte => true,
        Token::Byte(wanted) => byte == *wanted,
        Token::Class(members) => members[usize::from(byte)],
    };
    wildcard_match(tokens, name.iter().copied(), |token| *token == Token::Star, accepts)
}

/// Matches items against a pattern in which a star stands for any number of them. On a mismatch,
/// the latest star takes one more item. Earlier stars never need to.
fn wildcard_match<P, I: Iterator + Clone>(
    pattern: &[P],
    mut items: I,
    is_star: impl Fn(&P) -> bool,
    accepts: impl Fn(&P, I::Item) -> bool,
) -> bool {
    let mut position = 0;
    let mut latest_star: Option<(usize, I)> = None;
    loop {
        let part = pattern.get(position);
        position += 1;
        if part.is_some_and(&is_star) {
            latest_star = Some((position, items.clone()));
            continue;
        }
        let is_match = match (part, items.next()) {
            (None, None) => return true,
            (Some(part), Some(item)) => accepts(part, item),
            _ => false,
        };
        if !is_match {
            let Some((after_star, rest)) = &mut latest_star else { return false };
            if rest.next().is_none() {
                return false;
            }
            (position, items) = (*after_star, rest.clone());
        }
    }
}

fn without_trailing_spaces(line: &[u8]) -> &[u8] {
    let spaces = line.iter().rev().take_while(|&&byte| byte == b' ').count();
    let end = line.len() - spaces;
    let backslashes = line[..end].iter().rev().take_while(|&&byte| byte == b'\\').count();
    let is_first_escaped = spaces > 0 && backslashes % 2 == 1;
    &line[..end + usize::from(is_first_escaped)]
}

fn segments(text: &[u8]) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    for name in text.split(|&byte| byte == b'/') {
        if name.len() > 1 && name.iter().all(|&byte| byte == b'*') {
            segments.push(Segment::AnyFolders);
        } else {
            segments.push(Segment::Name(tokens(name)?));
        }
    }
    // `a/**` matches what is inside `a`, and not `a` itself.
    if matches!(segments.last(), Some(Segment::AnyFolders)) {
        segments.push(Segment::Name(vec![Token::Star]));
    }
    Some(segments)
}

fn tokens(mut text: &[u8]) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while let Some(byte) = text.split_off_first() {
        tokens.push(match byte {
            b'*' => Token::Star,
            b'?' => Token::AnyByte,
            b'[' => class(&mut text)?,
            b'\\' => Token::Byte(*text.split_off_first()?),
            _ => Token::Byte(*byte),
        });
    }
    Some(tokens)
}

/// Reads the rest of a class such as `[!a-z[:digit:]]`, after its opening bracket.
fn class(text: &mut &[u8]) -> Option<Token> {
    let is_negated = matches!(text.first()?, b'!' | b'^');
    *text = &text[usize::from(is_negated)..];
    let mut members = [false; 256];
    // A `]` that comes first is a member.
    let mut is_first = true;
    while is_first || *text.first()? != b']' {
        is_first = false;
        if let Some(name) = class_name(text) {
            let has = named_class(name)?;
            (0..=u8::MAX).filter(has).for_each(|byte| members[usize::from(byte)] = true);
            *text = &text[name.len() + "[::]".len()..];
            continue;
        }
        let low = class_byte(text)?;
        members[usize::from(low)] = true;
        if text.starts_with(b"-") && !text.starts_with(b"-]") {
            *text = &text[1..];
            (low..=class_byte(text)?).for_each(|byte| members[usize::from(byte)] = true);
        }
    }
    *text = &text[1..];
    Some(Token::Class(Box::new(members.map(|is_member| is_member != is_negated))))
}

fn class_byte(text: &mut &[u8]) -> Option<u8> {
    match *text.split_off_first()? {
        b'\\' => text.split_off_first().copied(),
        byte => Some(byte),
    }
}

/// The `digit` of a text that starts with `[:digit:]`.
fn class_name(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"[:")?;
    rest[..rest.iter().position(|&byte| byte == b']')?].strip_suffix(b":")
}

fn named_class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => u8::is_ascii_whitespace,
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
