//! Stands in for a value that is only compared, so that a provider cannot fill memory with it.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
