//! Line ranges (§6.2.1), and the digest of the bytes that one addresses.

use std::io::{BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LineRange {
    first: u64,
    last: u64,
}

impl LineRange {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.strip_prefix('L')?;
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        let is_number = |n: &str| !n.is_empty() && !n.starts_with('0') && n.bytes().all(|b| b.is_ascii_digit());
        // Line numbers are unbounded, so their order is taken from the digits.
        let ordered = (first.len(), first) <= (last.len(), last);
        let number = |digits: &str| digits.parse().unwrap_or(u64::MAX);
        (is_number(first) && is_number(last) && ordered).then(|| Self { first: number(first), last: number(last) })
    }
}

/// Streams `source` and hashes the lines in `range`, or all of it. The error says why that is unverifiable.
pub fn digest_of(source: impl Read, range: Option<&str>) -> Result<String, String> {
    let lines = range.map(|text| LineRange::parse(text).ok_or("its range is not a line range")).transpose()?;
    let LineRange { first, last } = lines.unwrap_or(LineRange { first: 1, last: u64::MAX });
    let mut reader = BufReader::with_capacity(64 << 10, source);
    let (mut hasher, mut line, mut addressed) = (Sha256::new(), 1, lines.is_none());
    while line <= last {
        let chunk = reader.fill_buf().map_err(|error| format!("it cannot be read: {error}"))?;
        if chunk.is_empty() {
            break;
        }
        let end = chunk.iter().position(|byte| *byte == b'\n');
        let taken = end.map_or(chunk.len(), |end| end + 1);
        if line >= first {
            hasher.update(&chunk[..taken]);
            addressed = true;
        }
        line += u64::from(end.is_some());
        reader.consume(taken);
    }
    if !addressed {
        return Err("its range starts past the last line".into());
    }
    Ok(format!("sha256:{}", hex::encode(hasher.finalize())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cgp::wire::digest;

    #[test]
    fn other_spellings_are_not_ranges() {
        for bad in ["", "L", "L0", "L01", "l1", "L1-", "L2-1", "L1-L2", "1-2", "L1-02", "L+1", "L1-2-3", "L10-9"] {
            assert_eq!(LineRange::parse(bad), None, "{bad}");
        }
        assert_eq!(LineRange::parse("L99999999999999999999999-99999999999999999999998"), None);
    }

    #[test]
    fn lines_end_at_lf_and_the_end_clamps() {
        let of = |text: &str, range| digest_of(text.as_bytes(), range);
        assert_eq!(of("a\r\nb\rc\nd", Some("L2")), Ok(digest(b"b\rc\n")));
        assert_eq!(of("a\nb\nc", Some("L2-99999999999999999999999")), Ok(digest(b"b\nc")));
        assert_eq!(of("", None), Ok(digest(b"")));
        assert!(of("a\n", Some("L2")).is_err());
        assert!(of("", Some("L1")).is_err());
    }
}
