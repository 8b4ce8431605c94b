//! Every choice of a simulated run.

/// A low roll is the sensible choice, so a tape that shrinks tends towards an honest run.
pub(crate) enum Dice {
    Seeded(u64),
    /// It repeats, which is what finds runs that go in circles.
    Tape(Vec<u8>, usize),
}

impl Dice {
    /// From 0 up to but not including `sides`.
    pub(crate) fn roll(&mut self, sides: usize) -> usize {
        let byte = match self {
            // SplitMix64, written out so that a seed means the same run in every release.
            Self::Seeded(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                ((mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 56) as u8
            }
            Self::Tape(tape, rolls) => {
                *rolls += 1;
                tape[*rolls % tape.len()]
            }
        };
        usize::from(byte) * sides / 256
    }

    pub(super) fn chance(&mut self, percent: usize) -> bool {
        self.roll(100) + percent >= 100
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())]
    }
}
