//! Writing, building, adding and swapping plugins.
