//! Hashes cited files again, if they are inside the trusted folder.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;

/// False if any link is wrong, true if one is right, and `None` if none could be read.
pub fn verify(links: &[Value], root: Option<&Path>) -> Option<bool> {
    let root = root?.canonicalize().ok()?;
    let files = links.iter().filter(|link| link["type"] == "file");
    files.filter_map(|link| Some(link["digest"] == digest(link, &root)?)).reduce(|all, one| all && one)
}

fn digest(link: &Value, root: &Path) -> Option<String> {
    let path = Url::parse(link["uri"].as_str()?).ok()?.to_file_path().ok()?.canonicalize().ok()?;
    let mut bytes = std::fs::read(Some(path).filter(|path| path.starts_with(root) && path.is_file())?).ok()?;
    if let Some(range) = link["range"].as_str() {
        let range = range.strip_prefix('L')?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (skipped, last) = (first.parse::<usize>().ok()?.checked_sub(1)?, last.parse().ok()?);
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').take(last).skip(skipped);
        bytes = Some(lines.collect::<Vec<_>>().concat()).filter(|bytes| !bytes.is_empty())?;
    }
    Some(format!("sha256:{}", hex::encode(Sha256::digest(bytes))))
}
