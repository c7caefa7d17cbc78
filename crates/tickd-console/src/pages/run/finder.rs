//! Searches a log as it streams past, in bounded memory.

use std::mem;

pub(super) const MATCHES_SHOWN_MAX: usize = 500;
/// A longer line is searched in pieces.
const PIECE_BYTES_MAX: usize = 64 << 10;
/// Shown on either side of a match.
const CONTEXT_BYTES: usize = 200;

/// Finds the lines that hold a text, whatever the case of its ASCII letters.
pub(super) struct Finder {
    wanted: String,
    piece: Vec<u8>,
    line: u64,
    pub(super) total: u64,
    /// Each line's number, and what comes before, in and after its first match.
    pub(super) matches: Vec<(u64, [String; 3])>,
}

impl Finder {
    pub(super) fn new(wanted: &str) -> Finder {
        Finder {
            wanted: wanted.to_ascii_lowercase(),
            piece: Vec::new(),
            line: 1,
            total: 0,
            matches: Vec::new(),
        }
    }

    pub(super) fn take(&mut self, chunk: &[u8]) {
        for part in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.piece.extend_from_slice(part);
            if part.ends_with(b"\n") {
                self.end_piece();
                self.line += 1;
            } else if self.piece.len() > PIECE_BYTES_MAX {
                // A match may lie across the cut.
                let overlap =
                    self.piece[self.piece.len().saturating_sub(self.wanted.len() - 1)..].to_vec();
                self.end_piece();
                self.piece = overlap;
            }
        }
    }

    pub(super) fn end_piece(&mut self) {
        let piece = mem::take(&mut self.piece);
        let text = String::from_utf8_lossy(&piece);
        let Some(start) = text.to_ascii_lowercase().find(&self.wanted) else { return };
        self.total += 1;
        if self.matches.len() < MATCHES_SHOWN_MAX {
            let end = start + self.wanted.len();
            let before = &text[text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
            let after = text[end..text.floor_char_boundary(end + CONTEXT_BYTES)].trim_end();
            self.matches.push((self.line, [before, &text[start..end], after].map(str::to_owned)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_is_found_across_chunks_and_in_an_endless_line() {
        let mut finder = Finder::new("Error");
        let endless = "é".repeat(PIECE_BYTES_MAX) + "err";
        for chunk in [b"fine\nan ER", &b"ROR \xff\r\n"[..], endless.as_bytes(), b"or at last"] {
            finder.take(chunk);
        }
        finder.end_piece();

        assert_eq!(finder.matches[0], (2, ["an ", "ERROR", " \u{fffd}"].map(str::to_owned)));
        assert_eq!(
            (finder.total, finder.matches[1].0, &*finder.matches[1].1[2]),
            (2, 3, " at last")
        );
    }
}
