//! The costliest results so far. Without them, nested choices take time that doubles with each level.

use std::collections::HashMap;
use std::hash::Hash;

const MAX_ENTRIES: usize = 50_000;

pub(super) struct Memo<K, V> {
    entries: HashMap<K, (V, u64)>,
    /// What took fewer steps is done again. It rises whenever the table is full.
    least_steps: u64,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), least_steps: 8 }
    }
}

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.get(key).map(|(value, _)| *value)
    }

    pub fn offer(&mut self, key: K, value: V, steps: u64) {
        while self.entries.len() >= MAX_ENTRIES {
            self.least_steps *= 2;
            self.entries.retain(|_, (_, steps)| *steps >= self.least_steps);
        }
        if steps >= self.least_steps {
            self.entries.insert(key, (value, steps));
        }
    }
}
