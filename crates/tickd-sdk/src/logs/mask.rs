//! Replaces the values of secrets in a stream of output, however it is cut into pieces.
//!
//! This is Aho and Corasick's automaton, so the time does not depend on how many secrets there are.
//! It holds back only output that a secret might go on from, which the libraries cannot tell.

use std::collections::VecDeque;
use std::ops::Range;

const STARS: &[u8] = b"***";
/// A shorter line of a secret, such as `}`, is also masked only as part of the whole.
const LINE_BYTES_MIN: usize = 8;
const ROOT: u32 = 0;

/// For a text that is whole.
pub(crate) fn masked(text: &str, secrets: &[String]) -> String {
    let mut mask = Mask::new(secrets);
    String::from_utf8_lossy(&[mask.feed(text.as_bytes()), mask.finish()].concat()).into_owned()
}

pub(super) struct Mask {
    prefixes: Vec<Prefix>,
    /// The root's children by byte, since most output never leaves the root.
    first: Box<[u32; 256]>,
    /// The longest prefix of a secret that the output ends in.
    at: u32,
    /// Output that is neither passed on nor dropped yet. It begins at offset `done`.
    held: VecDeque<u8>,
    done: u64,
    /// Where secrets have been found and not replaced yet, in order and apart.
    found: VecDeque<Range<u64>>,
}

/// A node of the secrets' trie. No link leads down or across to the root, so that stands for none.
#[derive(Clone, Copy, Default)]
struct Prefix {
    byte: u8,
    length: u32,
    child: u32,
    sibling: u32,
    /// The longest other prefix that this one ends in.
    fallback: u32,
    /// The length of the longest secret that this one ends in.
    secret: u32,
}

impl Mask {
    pub(super) fn new(secrets: &[String]) -> Mask {
        let (held, found) = Default::default();
        let (prefixes, first) = (vec![Prefix::default()], Box::new([ROOT; 256]));
        let mut mask = Mask { prefixes, first, at: ROOT, held, done: 0, found };
        for secret in secrets {
            // A program may indent the lines of a key, or change their ends.
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= LINE_BYTES_MIN);
            lines.chain([secret.trim()]).for_each(|text| mask.add(text.as_bytes()));
        }
        mask.link();
        mask
    }

    /// What may be shown now.
    pub(super) fn feed(&mut self, data: &[u8]) -> Vec<u8> {
        let mut end = self.done + self.held.len() as u64;
        self.held.extend(data);
        for &byte in data {
            (self.at, end) = (self.step(self.at, byte), end + 1);
            let mut start = end - u64::from(self.prefixes[self.at as usize].secret);
            if start < end {
                while let Some(earlier) = self.found.back().filter(|earlier| earlier.end > start) {
                    start = start.min(earlier.start);
                    self.found.pop_back();
                }
                self.found.push_back(start..end);
            }
        }
        self.pass_on(end - u64::from(self.prefixes[self.at as usize].length))
    }

    /// All that was held back.
    pub(super) fn finish(&mut self) -> Vec<u8> {
        self.at = ROOT;
        self.pass_on(self.done + self.held.len() as u64)
    }

    /// No secret that is still to be found starts before `safe`.
    fn pass_on(&mut self, safe: u64) -> Vec<u8> {
        let mut shown = Vec::with_capacity(self.held.len());
        while let Some(secret) = self.found.front().filter(|it| it.start < safe).cloned() {
            self.found.pop_front();
            // Or else it overlaps one whose stars are out already.
            if secret.start >= self.done {
                shown.extend(self.take_until(secret.start));
                shown.extend(STARS);
            }
            drop(self.take_until(secret.end));
        }
        shown.extend(self.take_until(safe));
        shown
    }

    fn take_until(&mut self, offset: u64) -> impl Iterator<Item = u8> {
        let count = offset.saturating_sub(self.done);
        self.done += count;
        self.held.drain(..count as usize)
    }

    fn add(&mut self, secret: &[u8]) {
        let mut at = ROOT;
        for &byte in secret {
            if self.child(at, byte) == ROOT {
                let (new, parent) = (self.prefixes.len() as u32, self.prefixes[at as usize]);
                let (length, sibling) = (parent.length + 1, parent.child);
                self.prefixes.push(Prefix { byte, length, sibling, ..Prefix::default() });
                self.prefixes[at as usize].child = new;
                if at == ROOT {
                    self.first[usize::from(byte)] = new;
                }
            }
            at = self.child(at, byte);
        }
        self.prefixes[at as usize].secret = secret.len() as u32;
    }

    /// Shorter prefixes first, since a fallback is shorter than its owner.
    fn link(&mut self) {
        let mut waiting = VecDeque::from([ROOT]);
        while let Some(parent) = waiting.pop_front() {
            let Prefix { mut child, fallback: shorter, .. } = self.prefixes[parent as usize];
            while child != ROOT {
                let own = self.prefixes[child as usize];
                let fallback = if parent == ROOT { ROOT } else { self.step(shorter, own.byte) };
                let secret = own.secret.max(self.prefixes[fallback as usize].secret);
                self.prefixes[child as usize] = Prefix { fallback, secret, ..own };
                waiting.push_back(child);
                child = own.sibling;
            }
        }
    }

    fn step(&self, mut at: u32, byte: u8) -> u32 {
        loop {
            match self.child(at, byte) {
                ROOT if at != ROOT => at = self.prefixes[at as usize].fallback,
                next => return next,
            }
        }
    }

    fn child(&self, parent: u32, byte: u8) -> u32 {
        if parent == ROOT {
            return self.first[usize::from(byte)];
        }
        let mut child = self.prefixes[parent as usize].child;
        while child != ROOT && self.prefixes[child as usize].byte != byte {
            child = self.prefixes[child as usize].sibling;
        }
        child
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(secrets: &[&str]) -> Mask {
        Mask::new(&Vec::from_iter(secrets.iter().map(ToString::to_string)))
    }

    #[test]
    fn the_result_is_the_same_however_the_output_is_cut() {
        let key = "-----BEGIN\nfirst-line\n}\n";
        let cases: [(&[&str], &str, &str); 8] = [
            (&["hunter2"], "a hunter2 b hunter hunter2", "a *** b hunter ***"),
            (&["hunter2"], "hunhunter2hunter2 hunt", "hun****** hunt"),
            (&["abc", "bcde"], "abcde abcd bcde", "*** ***d ***"),
            (&["b", "abcd"], "abcx abcd", "a***cx ***"),
            (&["aa"], "aaaaa a", "*** a"),
            (&["", " \n", "密码\n"], "是密码。", "是***。"),
            (&[key], "x -----BEGIN\nfirst-line\n}\n}", "x ***\n}"),
            (&[key], "  -----BEGIN\r\n  first-line\r\n", "  ***\r\n  ***\r\n"),
        ];
        for (secrets, output, expected) in cases {
            for size in 1..=output.len() {
                let mut mask = mask(secrets);
                let mut shown =
                    Vec::from_iter(output.as_bytes().chunks(size).flat_map(|it| mask.feed(it)));
                shown.extend(mask.finish());
                assert_eq!(String::from_utf8_lossy(&shown), expected, "in pieces of {size}");
            }
        }
    }

    #[test]
    fn only_what_may_begin_a_secret_is_held_back() {
        let mut mask = mask(&["hunter2"]);
        assert_eq!(mask.feed(b"50%"), b"50%");
        assert_eq!(mask.feed(b" hun"), b" ");
        assert_eq!(mask.feed(b"t\n"), b"hunt\n");
    }
}
