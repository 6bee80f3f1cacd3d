//! Adding the bell and the title to a program's output without changing what that draws.
//!
//! While something waits, the title that would otherwise show is the top entry of the terminal's stack
//! of titles. Whatever the program does to the title meanwhile is done again beneath ours.

use super::output::{Output, TitleChange};

const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

/// Each method appends to `bytes` what the terminal is to be sent.
#[derive(Default)]
pub(super) struct Overlay {
    output: Output,
    has_terminal: bool,
    waiting: usize,
    /// The number in the title, which is zero if the title is not ours.
    shown: usize,
    owes_bell: bool,
    programs_title: String,
}

impl Overlay {
    pub(super) fn take(&mut self, bytes: &mut Vec<u8>) {
        self.has_terminal = true;
        self.catch_up(bytes);
    }

    /// Restores the title at once, even inside an escape sequence, since the program may never finish it.
    pub(super) fn give_back(&mut self, bytes: &mut Vec<u8>) {
        self.has_terminal = false;
        self.show_count(0, bytes);
    }

    pub(super) fn announce(&mut self, waiting: usize, rings: bool, bytes: &mut Vec<u8>) {
        self.waiting = waiting;
        self.owes_bell |= rings;
        self.catch_up(bytes);
    }

    pub(super) fn pass(&mut self, output: &[u8], bytes: &mut Vec<u8>) {
        bytes.reserve(output.len());
        for byte in output {
            bytes.push(*byte);
            if let Some(change) = self.output.advance(*byte) {
                self.follow(change, bytes);
            }
            self.catch_up(bytes);
        }
    }

    fn catch_up(&mut self, bytes: &mut Vec<u8>) {
        if self.has_terminal && self.output.is_between() {
            self.show_count(self.waiting, bytes);
            bytes.extend(std::mem::take(&mut self.owes_bell).then_some(0x07));
        }
    }

    /// The title holds only a number, so no agent's text can end it early or be read back from it.
    fn show_count(&mut self, count: usize, bytes: &mut Vec<u8>) {
        let ours = || set_title(&format!("0;({count}) Countersign is waiting for you"));
        let sequences = match std::mem::replace(&mut self.shown, count) {
            before if before == count => return,
            0 => SAVE_TITLE.to_owned() + &ours(),
            // A terminal with no stack keeps the first of these. An empty title brings back its default.
            _ if count == 0 => set_title(&format!("0;{}", self.programs_title)) + RESTORE_TITLE,
            _ => ours(),
        };
        bytes.extend(sequences.as_bytes());
    }

    /// Repeats the program's change on the title that is saved beneath ours. Its own sequence has already
    /// reached the terminal, where it acted on our title.
    fn follow(&mut self, change: TitleChange, bytes: &mut Vec<u8>) {
        let beneath_ours = match change {
            TitleChange::Set(text) => {
                if let Some(("0" | "2", title)) = text.split_once(';') {
                    title.clone_into(&mut self.programs_title);
                }
                RESTORE_TITLE.to_owned() + &set_title(&text)
            }
            TitleChange::Save(text) => format!("{RESTORE_TITLE}{RESTORE_TITLE}\x1b[{text}t"),
            TitleChange::Restore(text) => {
                self.programs_title.clear();
                format!("\x1b[{text}t")
            }
        };
        if std::mem::take(&mut self.shown) > 0 {
            bytes.extend(beneath_ours.as_bytes());
        }
    }
}

/// It ends in `ESC \`, since a terminal that knows no titles would ring at the other ending.
fn set_title(parameters: &str) -> String {
    format!("\x1b]{parameters}\x1b\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "(1) Countersign is waiting for you";

    /// A terminal's title, its stack and its bell. Everything else is left to the screen.
    #[derive(Clone, Debug, Default, PartialEq)]
    struct Window {
        title: Vec<u8>,
        stack: Vec<Vec<u8>>,
        bells: usize,
        has_stack: bool,
    }

    impl vt100::Callbacks for Window {
        fn audible_bell(&mut self, _: &mut vt100::Screen) {
            self.bells += 1;
        }

        fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
            self.title = title.to_vec();
        }

        fn unhandled_csi(
            &mut self,
            _: &mut vt100::Screen,
            _: Option<u8>,
            _: Option<u8>,
            parameters: &[&[u16]],
            last: char,
        ) {
            match (parameters, last) {
                ([[22], ..], 't') if self.has_stack => self.stack.push(self.title.clone()),
                ([[23], ..], 't') => self.title = self.stack.pop().unwrap_or(self.title.clone()),
                _ => {}
            }
        }
    }

    fn shown(bytes: &[u8], has_stack: bool) -> (Vec<u8>, Window) {
        let window = Window { title: b"shell".to_vec(), has_stack, ..Window::default() };
        let mut parser = vt100::Parser::new_with_callbacks(4, 40, 0, window);
        parser.process(bytes);
        (parser.screen().contents_formatted(), parser.callbacks().clone())
    }

    /// What the terminal gets if a request comes and goes at these places in the output.
    fn with_request(output: &[u8], comes: usize, goes: Option<usize>) -> Vec<u8> {
        let (mut overlay, mut bytes) = (Overlay::default(), Vec::new());
        overlay.take(&mut bytes);
        overlay.pass(&output[..comes], &mut bytes);
        overlay.announce(1, true, &mut bytes);
        overlay.pass(&output[comes..goes.unwrap_or(output.len())], &mut bytes);
        if let Some(goes) = goes {
            overlay.announce(0, false, &mut bytes);
            overlay.pass(&output[goes..], &mut bytes);
        }
        bytes
    }

    #[test]
    fn wherever_a_request_comes_and_goes_the_screen_and_the_titles_end_up_as_without_it() {
        let drawing = "é\x1b[1;31m漢\x1b(B😀\x1b[2;\r3H\x1bPq#0~\x1b\\x\x1b]8;;a\x1b\\y\x1b[4\x18z";
        let titles = "\x1b]0;one\x07a\x1b[22;0;0t\x1b]2;twö\x1b\\b\x1b[23;0;0tc\x1b[22;2t";
        for (output, has_stack) in [(drawing, true), (titles, true), ("a\x1b]2;one\x07b", false)] {
            let output = output.as_bytes();
            let (screen, window) = shown(output, has_stack);
            let expected = (screen, Window { bells: 1, ..window });
            for comes in 0..=output.len() {
                let (screen, window) = shown(&with_request(output, comes, None), has_stack);
                assert_eq!((&screen, &window.title[..]), (&expected.0, OURS.as_bytes()), "{comes}");
                for goes in comes..=output.len() {
                    let bytes = with_request(output, comes, Some(goes));
                    assert_eq!(shown(&bytes, has_stack), expected, "from {comes} to {goes}");
                }
            }
        }
    }

    #[test]
    fn nothing_is_put_inside_what_is_passed_through_tmux() {
        let output = b"\x1bPtmux;\x1b\x1b]52;c;eA==\x1b\x1b\\\x1b\\";
        assert!(with_request(output, 1, None).starts_with(output));
    }
}
