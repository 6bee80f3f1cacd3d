//! The page and passkeys, in a real browser.
