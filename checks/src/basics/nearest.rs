//! What a mistyped name may have meant.

/// The known name that is most like this one, whatever their case and their `_` or `-`.
pub fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    // A provider's names may be of any length.
    let plain = |name: &str| name.chars().take(128).collect::<String>().to_lowercase().replace('_', "-");
    let name = plain(name);
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&name, &plain(known)), known));
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, known)| known)
}
