//! State that stays within a bound.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A map that forgets what was least recently used, once its entries weigh more than a limit.
pub(crate) struct Recent<V> {
    young: HashMap<u64, (V, usize)>,
    old: HashMap<u64, (V, usize)>,
    young_weight: usize,
    limit: usize,
}

impl<V> Recent<V> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), young_weight: 0, limit }
    }

    pub(crate) fn get(&mut self, key: u64) -> Option<&mut V> {
        if let Some((value, weight)) = self.old.remove(&key) {
            self.insert(key, value, weight);
        }
        self.young.get_mut(&key).map(|(value, _)| value)
    }

    pub(crate) fn insert(&mut self, key: u64, value: V, weight: usize) {
        self.young_weight -= self.young.remove(&key).map_or(0, |(_, weight)| weight);
        self.old.remove(&key);
        if self.young_weight + weight > self.limit / 2 {
            self.old = std::mem::take(&mut self.young);
            self.young_weight = 0;
        }
        self.young_weight += weight;
        self.young.insert(key, (value, weight));
    }
}

/// Locks state that no panic can leave half changed.
pub(crate) fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::Recent;

    #[test]
    fn stays_within_its_limit_and_keeps_what_is_used() {
        let mut recent = Recent::new(100);
        for key in 0..10_000 {
            recent.insert(key, (), 10);
            assert!(recent.get(0).is_some());
            assert!(recent.young.len() + recent.old.len() <= 10);
        }
    }
}
