//! Following a program's output as a terminal does, to know where something can be put in between and
//! what the program does to the title. A terminal's parsing crates do not say when they are between sequences.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const CANCEL: u8 = 0x18;
const SUBSTITUTE: u8 = 0x1a;

/// The rest of a longer title is not kept.
const MAX_KEPT_BYTES: usize = 1024;

/// Each holds the sequence's parameters, with no control characters.
pub(super) enum TitleChange {
    /// Such as `2;vim`.
    Set(String),
    /// Such as `22;0`.
    Save(String),
    Restore(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Between,
    /// In a UTF-8 character, which lacks this many bytes.
    Character(u8),
    Escape,
    /// After `ESC (` or the like.
    Intermediate,
    /// After `ESC [`.
    Control,
    /// After `ESC ]`.
    Command,
    CommandEscape,
    /// In any other sequence that runs until `ESC \`, such as an image.
    Data,
    DataEscape,
}

#[derive(Default)]
pub(super) struct Output {
    state: State,
    parameters: Vec<u8>,
}

impl Output {
    /// Whether every character and escape sequence so far is whole.
    pub(super) fn is_between(&self) -> bool {
        self.state == State::Between
    }

    /// Takes the next byte, and returns the change of title that it completes.
    pub(super) fn advance(&mut self, byte: u8) -> Option<TitleChange> {
        use State::*;
        let before = self.state;
        self.state = match (before, byte) {
            (_, CANCEL | SUBSTITUTE) => Between,
            (Command, BELL) | (CommandEscape | DataEscape, b'\\') => Between,
            (Command, ESCAPE) => CommandEscape,
            (Data, ESCAPE) => DataEscape,
            // In what is passed through tmux, each escape is doubled.
            (DataEscape, ESCAPE) => Data,
            (Command | Data, _) => before,
            (_, ESCAPE) => Escape,
            (Escape | Intermediate | Control, 0..0x20 | 0x7f) => before,
            (Control, 0x40..=0x7e) => Between,
            (Control, _) => Control,
            (Escape | CommandEscape | DataEscape, b'[') => Control,
            (Escape | CommandEscape | DataEscape, b']') => Command,
            (Escape | CommandEscape | DataEscape, b'P' | b'X' | b'^' | b'_' | b'k') => Data,
            (Escape | CommandEscape | DataEscape | Intermediate, 0x20..0x30) => Intermediate,
            (Character(lacking @ 2..), 0x80..0xc0) => Character(lacking - 1),
            (_, 0xc2..0xe0) => Character(1),
            (_, 0xe0..0xf0) => Character(2),
            (_, 0xf0..0xf5) => Character(3),
            _ => Between,
        };
        match (before, self.state, byte) {
            (Control, Control, _) | (Command, Command, _) => {
                self.parameters.extend((self.parameters.len() < MAX_KEPT_BYTES).then_some(byte));
            }
            (_, Control | Command, _) => self.parameters.clear(),
            (Control, Between, b't') => return self.window_operation(),
            (Command, Between, BELL) | (CommandEscape, Between, b'\\') => return self.command(),
            _ => {}
        }
        None
    }

    fn window_operation(&self) -> Option<TitleChange> {
        let text = self.text();
        match text.split(';').next() {
            Some("22") => Some(TitleChange::Save(text)),
            Some("23") => Some(TitleChange::Restore(text)),
            _ => None,
        }
    }

    fn command(&self) -> Option<TitleChange> {
        matches!(self.parameters[..], [b'0'..=b'2', b';', ..])
            .then(|| TitleChange::Set(self.text()))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.parameters).replace(char::is_control, "")
    }
}
