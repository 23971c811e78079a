//! Random choices that one number repeats exactly, on any machine and with any library versions.

use std::ops::Range;

/// SplitMix64, whose neighbouring seeds give unrelated choices.
pub struct Dice(pub u64);

impl Dice {
    pub fn within(&mut self, range: Range<usize>) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + ((mixed ^ (mixed >> 31)) % range.len() as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.within(0..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..choices.len())]
    }
}
