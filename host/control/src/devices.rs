//! Pairing devices, and the signed rules that say what each may decide.
