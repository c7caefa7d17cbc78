//! The two ready ways to deal keys out to shards. Nodes compute them, and all must agree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Bounds the search for better swaps, which has the most to gain where there are few keys.
const COMPARISONS_MAX: usize = 5_000_000;

/// FNV-1a, stirred so that the low bits serve as well as the high. It never changes.
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(seed ^ 0xcbf2_9ce4_8422_2325, step);
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    hash ^ (hash >> 32)
}

pub fn by_hash(key: &[u8], shards: u32) -> u32 {
    (hash(0, key) % u64::from(shards.max(1))) as u32
}

/// For each shard, the positions of its keys in `sizes`, in order.
///
/// The largest key goes to the emptiest shard, and so on. That alone can leave one shard a third
/// above the best, so the fullest then trades keys with the others while that helps.
pub fn by_size(sizes: &[u64], shards: u32) -> Vec<Vec<usize>> {
    // Empty keys are spread too.
    let size = |key: usize| u128::from(sizes[key].max(1));
    let mut keys = Vec::from_iter(0..sizes.len());
    keys.sort_by_key(|&key| Reverse(size(key)));
    let mut dealt = vec![(0_u128, Vec::new()); shards.max(1) as usize];
    let mut emptiest = BinaryHeap::from_iter((0..dealt.len()).map(|shard| Reverse((0, shard))));
    for key in keys {
        let Some(Reverse((_, shard))) = emptiest.pop() else { break };
        dealt[shard].0 += size(key);
        dealt[shard].1.push(key);
        emptiest.push(Reverse((dealt[shard].0, shard)));
    }
    let mut budget = COMPARISONS_MAX;
    while trade(&mut dealt, size, &mut budget).is_some() {}
    dealt.iter_mut().for_each(|(_, keys)| keys.sort_unstable());
    dealt.into_iter().map(|(_, keys)| keys).collect()
}

/// Makes the trade that lowers the fullest shard most, without raising another as high.
fn trade(
    dealt: &mut [(u128, Vec<usize>)],
    size: impl Fn(usize) -> u128,
    budget: &mut usize,
) -> Option<()> {
    let fullest = (0..dealt.len()).max_by_key(|&shard| dealt[shard].0)?;
    let (top, given) = &dealt[fullest];
    let (mut best, mut lowest) = (None, *top);
    for (other, (load, taken)) in dealt.iter().enumerate().filter(|(_, it)| it.0 < *top) {
        *budget = budget.checked_sub(given.len() * (taken.len() + 1))?;
        for (give, &key) in given.iter().enumerate() {
            // The position past the last stands for taking nothing back.
            for take in 0..=taken.len() {
                let moved = size(key).saturating_sub(taken.get(take).map_or(0, |&it| size(it)));
                let higher = (top - moved).max(load + moved);
                if higher < lowest {
                    (best, lowest) = (Some((other, give, take, moved)), higher);
                }
            }
        }
    }
    let (other, give, take, moved) = best?;
    let key = dealt[fullest].1.swap_remove(give);
    if take < dealt[other].1.len() {
        let back = dealt[other].1.swap_remove(take);
        dealt[fullest].1.push(back);
    }
    dealt[other].1.push(key);
    dealt[fullest].0 -= moved;
    dealt[other].0 += moved;
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_key_goes_where_it_went_in_every_release() {
        assert_eq!((hash(0, b"eu"), hash(7, b"")), (0xcb048c19b0dfc101, 0x304af04682703cf4));
        assert_eq!(by_hash("结算".as_bytes(), 1000), 240);
    }

    fn largest(sizes: &[u64], shards: u32) -> u64 {
        let dealt = by_size(sizes, shards);
        let mut keys = dealt.concat();
        keys.sort_unstable();
        assert!(keys.into_iter().eq(0..sizes.len()), "each key goes to one shard");
        dealt.iter().map(|keys| keys.iter().map(|&key| sizes[key]).sum()).max().unwrap()
    }

    #[test]
    fn trades_mend_what_largest_first_gets_wrong() {
        assert_eq!(largest(&[5, 5, 4, 4, 3, 3, 3], 3), 9);
        assert!(largest(&[7, 7, 6, 6, 5, 5, 4, 4, 4], 4) <= 14);
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn skewed_keys_come_within_a_fifth_of_the_mean(keys in 64..300_u64, shards in 2..17_u32, skew in 0.5..1.5_f64) {
            let mut sizes = Vec::from_iter((1..=keys).map(|rank| (1e9 / (rank as f64).powf(skew)) as u64));
            let mean = |sizes: &[u64]| sizes.iter().sum::<u64>() / u64::from(shards);
            while sizes[0] > mean(&sizes) {
                sizes.remove(0);
            }
            prop_assert!(largest(&sizes, shards) * 5 <= mean(&sizes) * 6);
        }
    }
}
