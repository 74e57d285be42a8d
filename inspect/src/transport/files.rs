//! Opens the files that a provider cites, where the user allows it.

use std::io::Read;
use std::path::{Path, PathBuf};

use url::Url;

use crate::Error;

pub struct Files {
    root: Option<PathBuf>,
    is_local: bool,
}

impl Files {
    pub fn new(root: Option<&Path>, is_local: bool) -> Result<Self, Error> {
        let resolve =
            |root: &Path| root.canonicalize().map_err(|error| Error(format!("--root {}: {error}", root.display())));
        Ok(Self { root: root.map(resolve).transpose()?, is_local })
    }

    pub fn open(&self, uri: &str) -> Result<Box<dyn Read>, String> {
        if self.root.is_none() && !self.is_local {
            return Err("the provider is not on this machine, and no --root names a copy of its files".into());
        }
        let path = match (Url::parse(uri), &self.root) {
            (Ok(url), _) if url.scheme() == "file" => url.to_file_path().map_err(|()| "it is on another host")?,
            (Ok(_), _) => return Err("it is not a file URI".into()),
            (Err(_), Some(root)) => root.join(uri),
            (Err(_), None) if Path::new(uri).is_absolute() => uri.into(),
            (Err(_), None) => return Err("it is relative, and no --root says to what".into()),
        };
        let unreadable = |error: std::io::Error| format!("it cannot be read ({})", error.kind());
        // Links are resolved first, so that none leads out of the root.
        let path = path.canonicalize().map_err(unreadable)?;
        if self.root.as_ref().is_some_and(|root| !path.starts_with(root)) {
            return Err("it is outside --root".into());
        }
        // Opening a pipe would block, and the kernel's files only pose as regular ones.
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() || path.starts_with("/proc") || path.starts_with("/sys") {
            return Err("it is not a regular file".into());
        }
        Ok(Box::new(std::fs::File::open(&path).map_err(unreadable)?.take(metadata.len())))
    }
}
