//! Keeps the number of probes bounded, however much a provider serves.

/// Up to `count` items, evenly spread, with the first and the last among them.
pub fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let taken = count.min(items.len());
    (0..taken).map(move |step| &items[step * (items.len() - 1) / (taken - 1).max(1)])
}

/// Removes repeats and keeps the order.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>, limit: usize) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if kept.len() == limit {
            break;
        }
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_both_ends() {
        let items: Vec<_> = (0..100).collect();
        assert_eq!(spread(&items, 4).copied().collect::<Vec<_>>(), [0, 33, 66, 99]);
        assert_eq!(spread(&items[..2], 4).count(), 2);
        assert_eq!(spread(&items[..0], 4).count(), 0);
        assert_eq!(distinct([2, 1, 2, 3, 4], 3), [2, 1, 3]);
    }
}
