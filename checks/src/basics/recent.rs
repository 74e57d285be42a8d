//! A map for a conversation without end.

use std::collections::HashMap;
use std::hash::Hash;

/// At least this many of the latest entries are kept, and at most twice as many.
const GENERATION: usize = 14_000;

#[derive(Clone)]
pub struct Recent<K, V = ()> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    has_forgotten: bool,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), has_forgotten: false }
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// Returns the value that the key had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if self.young.len() >= GENERATION {
            self.has_forgotten |= !self.old.is_empty();
            self.old.clear();
            std::mem::swap(&mut self.young, &mut self.old);
        }
        let former = self.old.remove(&key);
        self.young.insert(key, value).or(former)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.young.remove(key).or_else(|| self.old.remove(key))
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.young.get_mut(key).or_else(|| self.old.get_mut(key))
    }

    pub fn has(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// Whether the key is there, or may have been.
    pub fn may_have(&self, key: &K) -> bool {
        self.has_forgotten || self.has(key)
    }
}

impl<K: Hash + Eq, V> Extend<(K, V)> for Recent<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| _ = self.insert(key, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_entries_are_forgotten_and_that_is_known() {
        let mut recent = Recent::default();
        recent.extend((0..2 * GENERATION).map(|key| (key, ())));
        assert!(recent.has(&0) && !recent.may_have(&usize::MAX));
        recent.insert(2 * GENERATION, ());
        assert!(!recent.has(&0) && recent.may_have(&0) && recent.has(&GENERATION));
    }
}
