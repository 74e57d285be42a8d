//! Cuts a byte stream into messages, and repairs nothing.

use super::too_long;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Framing {
    /// One message on each line
    #[default]
    Lines,
}

impl Framing {
    pub fn wrap(self, message: &[u8]) -> Vec<u8> {
        [message, b"\n"].concat()
    }
}

pub struct Framer {
    limit: usize,
    pending: Vec<u8>,
}

impl Framer {
    pub fn new(_framing: Framing, limit: usize) -> Self {
        Self { limit, pending: Vec::new() }
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    /// Adds the messages that `bytes` complete. After an error the stream cannot be read on.
    pub fn push(&mut self, bytes: &[u8], messages: &mut Vec<Vec<u8>>) -> Result<(), String> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.pending.extend_from_slice(piece);
            let ending = [&b"\r\n"[..], b"\n", b"\r"].into_iter().find(|ending| self.pending.ends_with(ending));
            let length = self.pending.len() - ending.map_or(0, <[u8]>::len);
            if length > self.limit {
                return Err(too_long(self.limit));
            }
            if piece.ends_with(b"\n") {
                self.pending.truncate(length);
                messages.push(std::mem::take(&mut self.pending));
            }
        }
        Ok(())
    }
}
