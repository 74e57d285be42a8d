//! Reads a suite's files strictly, and says where one is wrong.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::json::{Drain, parse_draining};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_PARSED_BYTES: usize = 1 << 30;

/// A file that cannot be used: its name, the path inside it, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

pub struct Folder {
    pub root: PathBuf,
    /// The digest of each file that was read.
    digests: RefCell<BTreeMap<String, String>>,
}

pub struct Document {
    pub path: PathBuf,
    pub length: usize,
    pub digest: String,
    pub value: Value,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, Malformed> {
        Self::read_draining(path, None)
    }

    fn read_draining(path: &Path, drain: Option<Drain>) -> Result<Self, Malformed> {
        let malformed = |cause: &dyn Display| Malformed(format!("{}: {cause}", path.display()));
        let metadata = path.metadata().map_err(|error| malformed(&error))?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(malformed(&"LIMIT_EXCEEDED: not a regular file of at most 64 MiB"));
        }
        let bytes = std::fs::read(path).map_err(|error| malformed(&error))?;
        let text = str::from_utf8(&bytes).map_err(|error| malformed(&format!("INVALID_UTF8: {error}")))?;
        let parsed = parse_draining(text.trim_start_matches('\u{feff}'), MAX_PARSED_BYTES, drain)
            .map_err(|error| malformed(&format!("INVALID_JSON: {error}")))?;
        if let Some(key) = parsed.repeated_key {
            return Err(malformed(&format!("DUPLICATE_JSON_KEY: an object has the member {key:?} twice")));
        }
        Ok(Self { path: path.into(), length: bytes.len(), digest: crate::cgp::digest(&bytes), value: parsed.value })
    }

    pub fn malformed(&self, path: &str, cause: impl Display) -> Malformed {
        Malformed(format!("{}: at {path}: {cause}", self.path.display()))
    }

    /// `part`, which is at `path` in this document, as a typed value.
    pub fn typed<T: DeserializeOwned>(&self, path: &str, part: &Value) -> Result<T, Malformed> {
        typed(path, part).map_err(|(path, cause)| self.malformed(&path, cause))
    }
}

/// `part`, which is at `path`, as a typed value. The error is a path and what is wrong there.
pub(super) fn typed<T: DeserializeOwned>(path: &str, part: &Value) -> Result<T, (String, String)> {
    serde_path_to_error::deserialize(part).map_err(|error| {
        let inner = error.path().to_string();
        (if inner == "." { path.into() } else { format!("{path}.{inner}") }, error.inner().to_string())
    })
}

impl Folder {
    pub fn new(root: &Path) -> Self {
        Self { root: if root.as_os_str().is_empty() { ".".into() } else { root.into() }, digests: RefCell::default() }
    }

    /// The path of a file that a manifest names, which has to be inside the folder.
    pub fn path_of(&self, name: &str) -> Result<PathBuf, Malformed> {
        let path = self.root.join(name);
        let is_plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let escapes = path
            .canonicalize()
            .ok()
            .zip(self.root.canonicalize().ok())
            .is_some_and(|(real, root)| !real.starts_with(root));
        if is_plain && !escapes {
            Ok(path)
        } else {
            Err(Malformed(format!("{}: {name:?} points outside the folder", self.root.display())))
        }
    }

    pub fn read(&self, name: &str) -> Result<Document, Malformed> {
        self.read_draining(name, None)
    }

    pub(super) fn read_draining(&self, name: &str, drain: Option<Drain>) -> Result<Document, Malformed> {
        let document = Document::read_draining(&self.path_of(name)?, drain)?;
        self.digests.borrow_mut().insert(name.into(), document.digest.clone());
        Ok(document)
    }

    /// The JSON files directly in a subfolder, in order of their names.
    pub fn list(&self, subfolder: &str) -> Vec<String> {
        let names = std::fs::read_dir(self.root.join(subfolder))
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let prefix = if subfolder.is_empty() { String::new() } else { format!("{subfolder}/") };
        let mut names: Vec<_> =
            names.filter(|name| name.ends_with(".json")).map(|name| format!("{prefix}{name}")).collect();
        names.sort();
        names
    }

    /// The SHA-256 of one line, `digest name`, for each file that was read.
    pub fn hash(&self) -> String {
        crate::cgp::digest(
            self.digests
                .borrow()
                .iter()
                .map(|(name, digest)| format!("{digest} {name}\n"))
                .collect::<String>()
                .as_bytes(),
        )
    }
}
