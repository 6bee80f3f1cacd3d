//! Signed data is found by spoiling a sound sample, since no fuzzer guesses a digest.

use arbitrary::Arbitrary;

#[derive(Arbitrary)]
pub(crate) struct Edit<'a> {
    at: u16,
    removed: u8,
    inserted: &'a [u8],
}

pub(crate) fn edited(sound: impl Into<Vec<u8>>, edits: &[Edit]) -> Vec<u8> {
    let mut bytes = sound.into();
    for Edit { at, removed, inserted } in edits {
        let start = usize::from(*at) % (bytes.len() + 1);
        let end = bytes.len().min(start + usize::from(*removed));
        bytes.splice(start..end, inserted.iter().copied());
    }
    bytes
}

pub(crate) fn edited_text(sound: &str, edits: &[Edit]) -> String {
    String::from_utf8_lossy(&edited(sound, edits)).into_owned()
}
