//! An in-memory map whose keys are random tokens and whose entries expire.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Result};
use parking_lot::{Mutex, MutexGuard};

use super::error::failed;

pub(super) fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(failed)?;
    Ok(hex::encode(bytes))
}

pub(super) struct ExpiringMap<T> {
    capacity: usize,
    lifetime: Duration,
    /// Oldest first.
    entries: Mutex<VecDeque<Entry<T>>>,
}

struct Entry<T> {
    /// The token's digest. Comparing digests does not leak the token through timing.
    token: Digest,
    /// By the wall clock, which counts sleep.
    added: SystemTime,
    value: T,
}

impl<T: Clone> ExpiringMap<T> {
    pub(super) fn new(capacity: usize, lifetime: Seconds) -> Self {
        Self { capacity, lifetime: Duration::from_secs(lifetime.0), entries: Mutex::default() }
    }

    fn unexpired(&self) -> MutexGuard<'_, VecDeque<Entry<T>>> {
        let mut entries = self.entries.lock();
        // If the clock stepped back, count that distance as age, so that no entry lives longer.
        entries
            .retain(|entry| entry.added.elapsed().unwrap_or_else(|e| e.duration()) < self.lifetime);
        entries
    }

    /// Stores a value and returns its new token. If the map is full, the oldest entry is dropped.
    pub(super) fn add(&self, value: T) -> Result<String> {
        let (token, mut entries) = (random_token()?, self.unexpired());
        if entries.len() >= self.capacity {
            entries.pop_front();
        }
        entries.push_back(Entry { token: Digest::of(&token), added: SystemTime::now(), value });
        Ok(token)
    }

    pub(super) fn get(&self, token: &str) -> Option<T> {
        let token = Digest::of(token);
        self.unexpired().iter().find(|entry| entry.token == token).map(|entry| entry.value.clone())
    }

    /// Removes and returns a value, so that its token works only once.
    pub(super) fn take(&self, token: &str) -> Option<T> {
        let (token, mut entries) = (Digest::of(token), self.unexpired());
        let index = entries.iter().position(|entry| entry.token == token)?;
        entries.remove(index).map(|entry| entry.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_past_its_time_is_gone() {
        let map = ExpiringMap::new(2, Seconds(60));
        let (old, new) = (map.add(1).unwrap(), map.add(2).unwrap());
        map.entries.lock()[0].added -= Duration::from_secs(60);
        assert_eq!((map.get(&old), map.get(&new)), (None, Some(2)));
    }
}
