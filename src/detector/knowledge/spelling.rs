//! How unlike any language a name is, from the letter pairs of the built-in phrases and brands.

const LETTERS: usize = 26;

/// Letter-pair statistics.
#[derive(Clone, Default)]
pub struct Spelling {
    counts: [[u32; LETTERS]; LETTERS],
    /// Bits of surprise at the second letter, given the first.
    surprise: [[f32; LETTERS]; LETTERS],
}

impl Spelling {
    pub(super) fn learn(&mut self, folded: &str) {
        for (first, second) in pairs(folded.as_bytes()) {
            self.counts[first][second] += 1;
        }
    }

    /// Fixes the statistics, so that an operator's additions do not move every score.
    pub(super) fn settle(&mut self) {
        self.surprise = self.counts.map(|row| {
            let total = row.iter().sum::<u32>() as f32 + LETTERS as f32;
            row.map(|count| (total / (count as f32 + 1.0)).log2().min(9.0))
        });
    }

    /// From 0 for a word or a short abbreviation to 1 for a long run of random letters and digits.
    pub fn gibberish(&self, name: &str) -> f32 {
        // Words cost about 4 bits a pair, and random letters about 6.
        // Initials and legal forms, as in mhk-gmbh, are no words either.
        let letters: f32 = name
            .as_bytes()
            .split(|byte| matches!(byte, b'-' | b'.' | b'_'))
            .filter(|piece| piece.len() > 4)
            .flat_map(pairs)
            .map(|(first, second)| self.surprise[first][second] - 4.6)
            .sum();
        let is_switch = |[first, second]: &&[u8; 2]| {
            (first.is_ascii_digit() & second.is_ascii_alphabetic())
                | (first.is_ascii_alphabetic() & second.is_ascii_digit())
        };
        let switches = name.as_bytes().array_windows().filter(is_switch).count();
        ((letters + 4.0 * switches.saturating_sub(1) as f32 - 4.0) / 8.0).clamp(0.0, 1.0)
    }
}

fn pairs(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let letters = text
        .array_windows()
        .filter(|[first, second]| first.is_ascii_lowercase() & second.is_ascii_lowercase());
    letters.map(|pair| (usize::from(pair[0] - b'a'), usize::from(pair[1] - b'a')))
}
