//! Testing and comparing plugins and policies.
