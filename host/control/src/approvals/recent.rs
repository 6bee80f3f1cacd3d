//! A small map that forgets its oldest entries.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

const CAPACITY: usize = 256;

pub(super) struct Recent<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        let entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub(super) fn put(&self, key: K, value: V) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|(known, _)| *known != key);
        entries.push_front((key, value));
        entries.truncate(CAPACITY);
    }
}
