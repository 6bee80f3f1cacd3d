//! What is noticed while a settings file is copied.

#[derive(Default)]
pub(crate) struct Found {
    /// Paths that the settings name, and that the sandbox needs too.
    pub(crate) named_files: Vec<String>,
    /// Whether a `verbatim` key has kept a credential in the copy.
    pub(crate) has_credential: bool,
}
