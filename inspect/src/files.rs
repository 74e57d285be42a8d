//! Reads the files that users write, and writes files whole or not at all.

use std::fmt::Display;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn problem(path: &Path, cause: impl Display) -> Error {
    Error(format!("{}: {cause}", path.display()))
}

pub fn problem_at(path: &Path, line: usize, cause: impl Display) -> Error {
    Error(format!("{}:{line}: {cause}", path.display()))
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| problem(path, error))? as u64 {
        ..=MAX_FILE_BYTES => Ok(bytes),
        _ => Err(problem(path, format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20))),
    }
}

/// UTF-8 text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let text = String::from_utf8(read_bytes(path)?).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        problem_at(path, before.split(|byte| *byte == b'\n').count(), "the file is not UTF-8")
    })?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// A file that appears under its name only when it is complete.
pub struct Pending {
    path: PathBuf,
}

impl Pending {
    /// Fails now if the file could not be written later.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let unwritable = |cause: &dyn Display| problem(path, format!("cannot be written: {cause}"));
        match path.metadata() {
            Ok(existing) if existing.is_dir() => return Err(unwritable(&"it is a folder")),
            Ok(existing) if !existing.is_file() => return Ok(Self { path: path.into() }),
            _ => {}
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| unwritable(&error))?;
        // Proves the folder writable. The draft is made when it is needed, so an interrupted run leaves none.
        Self::draft_beside(&path).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => unwritable(&"its folder does not exist"),
            other => unwritable(&other),
        })?;
        Ok(Self { path })
    }

    fn draft_beside(path: &Path) -> std::io::Result<NamedTempFile> {
        let create = |draft: &Path| std::fs::File::create_new(draft);
        tempfile::Builder::new().prefix(".inspect-").make_in(path.parent().unwrap_or(path), create)
    }

    pub fn write(&self, mut content: impl Read) -> Result<(), Error> {
        let mut write = || -> std::io::Result<()> {
            // A device or a pipe cannot be replaced.
            if self.path.metadata().is_ok_and(|existing| !existing.is_file()) {
                return std::io::copy(&mut content, &mut std::fs::OpenOptions::new().append(true).open(&self.path)?)
                    .map(drop);
            }
            let mut draft = Self::draft_beside(&self.path)?;
            std::io::copy(&mut content, &mut draft)?;
            draft.flush()?;
            Ok(draft.persist(&self.path).map(drop)?)
        };
        write().map_err(|error| problem(&self.path, format!("cannot be written: {error}")))
    }
}
