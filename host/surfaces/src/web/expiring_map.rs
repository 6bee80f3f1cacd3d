//! Values that the server keeps in memory, each under a random token, for a time.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Result};
use parking_lot::{Mutex, MutexGuard};

pub(super) struct Kept<T> {
    capacity: usize,
    lifetime: Duration,
    /// Oldest first.
    slots: Mutex<VecDeque<Slot<T>>>,
}

struct Slot<T> {
    /// Digests are compared, so the time that takes says nothing of the token.
    token: Digest,
    /// By the wall clock, which counts sleep.
    added: SystemTime,
    value: T,
}

impl<T: Clone> Kept<T> {
    pub(super) fn new(capacity: usize, lifetime: Seconds) -> Self {
        Self { capacity, lifetime: Duration::from_secs(lifetime.0), slots: Mutex::default() }
    }

    fn live(&self) -> MutexGuard<'_, VecDeque<Slot<T>>> {
        let mut slots = self.slots.lock();
        // A clock that has stepped back must not lengthen a life, so distance counts both ways.
        slots.retain(|slot| slot.added.elapsed().unwrap_or_else(|e| e.duration()) < self.lifetime);
        slots
    }

    /// Returns the token. When full, the oldest value makes room.
    pub(super) fn add(&self, value: T) -> Result<String> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(super::failed)?;
        let (token, mut slots) = (hex::encode(bytes), self.live());
        if slots.len() >= self.capacity {
            slots.pop_front();
        }
        slots.push_back(Slot { token: Digest::of(&token), added: SystemTime::now(), value });
        Ok(token)
    }

    pub(super) fn get(&self, token: &str) -> Option<T> {
        let token = Digest::of(token);
        self.live().iter().find(|slot| slot.token == token).map(|slot| slot.value.clone())
    }

    /// For a token that is good once.
    pub(super) fn take(&self, token: &str) -> Option<T> {
        let (token, mut slots) = (Digest::of(token), self.live());
        let index = slots.iter().position(|slot| slot.token == token)?;
        slots.remove(index).map(|slot| slot.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_past_its_time_is_gone() {
        let kept = Kept::new(2, Seconds(60));
        let (old, new) = (kept.add(1).unwrap(), kept.add(2).unwrap());
        kept.slots.lock()[0].added -= Duration::from_secs(60);
        assert_eq!((kept.get(&old), kept.get(&new)), (None, Some(2)));
    }
}
