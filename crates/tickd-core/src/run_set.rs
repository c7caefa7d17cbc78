//! A set that can hold every run of a history: neighbouring ids share a word, a bit each.

use std::collections::BTreeMap;

use crate::RunId;

#[derive(Debug, Default)]
pub struct RunSet {
    words: BTreeMap<u64, u64>,
}

impl RunSet {
    /// Returns whether the run is new to the set.
    pub fn insert(&mut self, run: RunId) -> bool {
        let (position, bit) = place_of(run);
        let word = self.words.entry(position).or_default();
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    pub fn contains(&self, run: RunId) -> bool {
        let (position, bit) = place_of(run);
        self.words.get(&position).is_some_and(|word| word & bit != 0)
    }
}

fn place_of(run: RunId) -> (u64, u64) {
    (run.0 / 64, 1 << (run.0 % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_new_once_and_its_neighbours_are_not_in() {
        let mut set = RunSet::default();
        let runs = [0, 63, 64, 130, u64::MAX].map(RunId);

        assert_eq!(runs.map(|run| set.insert(run)), [true; 5]);
        assert_eq!(runs.map(|run| set.insert(run)), [false; 5]);
        assert_eq!(
            Vec::from_iter((0..200).filter(|&id| set.contains(RunId(id)))),
            [0, 63, 64, 130]
        );
    }
}
