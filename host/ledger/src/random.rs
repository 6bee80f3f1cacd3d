//! Random bytes and identifiers.

use countersign_consent::ids::Id;

/// Bytes from the operating system's generator.
#[expect(clippy::expect_used, reason = "without randomness nothing here can go on safely")]
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// A new, unguessable identifier.
pub fn fresh<T: Id>() -> T {
    T::from_bytes(&random())
}
