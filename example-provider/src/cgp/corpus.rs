//! Cuts documents into frames, one for each section.
//!
//! A line like `<!-- kind: fact; valid_from: 2025-01-01T00:00:00Z -->` sets members of its section's frame,
//! and each Markdown link becomes a relation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::scratch;

pub const BUILT_IN: [(&str, &str); 3] = [
    ("retries.md", include_str!("../../documents/retries.md")),
    ("retry.txt", include_str!("../../documents/retry.txt")),
    ("timeouts.md", include_str!("../../documents/timeouts.md")),
];
const SECTION_LINES: usize = 40;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn sha256(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}

/// Sets a frame's content, with the cost and the digest that follow from it.
pub fn fill(frame: &mut Value, content: &str) {
    frame["content"] = content.into();
    frame["token_cost"] = content.len().div_ceil(4).into();
    frame["content_digest"] = sha256(content).into();
}

pub fn index(root: Option<&Path>) -> Result<Vec<Value>> {
    let Some(root) = root else { return built_in() };
    let root = root.canonicalize().with_context(|| format!("cannot read {}", root.display()))?;
    let mut frames = Vec::new();
    for path in files_under(&root)? {
        // A file that is not text is no document.
        let (Ok(text), Ok(uri)) = (std::fs::read_to_string(&path), Url::from_file_path(&path)) else { continue };
        frames.extend(sections(&path.strip_prefix(&root)?.to_string_lossy(), &uri, &text));
    }
    Ok(frames)
}

/// Writes the built-in documents out, so that a host can check what the frames cite.
fn built_in() -> Result<Vec<Value>> {
    let root = scratch::with_files(&BUILT_IN).context("cannot write the built-in documents to the temporary folder")?;
    let mut frames = Vec::new();
    for (name, text) in BUILT_IN {
        let file = Url::from_file_path(root.join(name)).ok().context("the temporary folder has no URI")?;
        // Only the citation names the file: an anchor has to mean the same after a restart.
        for mut frame in sections(name, &Url::parse(&format!("example://documents/{name}"))?, text) {
            frame["provenance"][0]["uri"] = file.as_str().into();
            frames.push(frame);
        }
    }
    Ok(frames)
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        match entry.metadata()? {
            _ if entry.file_name().to_string_lossy().starts_with('.') => {}
            metadata if metadata.is_dir() => files.extend(files_under(&entry.path())?),
            metadata if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES => files.push(entry.path()),
            _ => {}
        }
    }
    files.sort();
    Ok(files)
}

pub fn sections(name: &str, uri: &Url, text: &str) -> Vec<Value> {
    let is_markdown = name.ends_with(".md");
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut frames, mut first) = (Vec::new(), 1);
    for section in
        lines.chunk_by(|_, next| !is_markdown || !next.starts_with('#')).flat_map(|lines| lines.chunks(SECTION_LINES))
    {
        let (source, range) = (section.concat(), format!("L{first}-{}", first + section.len() - 1));
        let plain = || source.trim_start_matches('\u{feff}').lines();
        let heading = plain()
            .next()
            .filter(|line| is_markdown && line.starts_with('#'))
            .map(|line| line.trim_matches(['#', ' ', '\t']));
        let mut frame = json!({
            "id": format!("{name}#L{first}"),
            "kind": if is_markdown { "doc" } else { "snippet" },
            "title": heading.filter(|heading| !heading.trim().is_empty()).unwrap_or(name),
            "uri": format!("{uri}#L{first}"),
            "score": 0.5,
            "citation_label": format!("{name} {range}"),
            "provenance": [{"type": "file", "uri": uri.as_str(), "range": range, "digest": sha256(&source)}],
            "relations": links(&source, uri),
        });
        let (notes, prose): (Vec<_>, Vec<_>) = plain().partition(|line| line.starts_with("<!--"));
        notes.into_iter().for_each(|note| annotate(&mut frame, note));
        fill(&mut frame, prose.join("\n").trim());
        frames.extend((frame["content"] != "").then_some(frame));
        first += section.len();
    }
    frames
}

fn annotate(frame: &mut Value, note: &str) {
    let settings = note.trim_start_matches("<!--").trim_end().trim_end_matches("-->").split(';');
    for (key, value) in settings.filter_map(|setting| setting.split_once(':')) {
        match (key.trim(), value.trim(), value.trim().parse::<jiff::Timestamp>()) {
            ("kind", kind, _) if !kind.is_empty() => frame["kind"] = kind.into(),
            (bound @ ("valid_from" | "valid_to"), _, Ok(instant)) => frame[bound] = instant.to_string().into(),
            _ => {}
        }
    }
}

fn links(source: &str, base: &Url) -> Vec<Value> {
    let link = |text: &str| {
        let (label, rest) = text.split_once("](").filter(|(label, _)| !label.trim().is_empty())?;
        let target = base.join(rest.split_once(')')?.0).ok()?;
        Some(json!({"rel": "doc.documents", "target_uri": target.as_str(), "display_name": label}))
    };
    source.split('[').skip(1).filter_map(link).collect()
}
