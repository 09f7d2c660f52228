//! Which messages are drawn for the audit.
//!
//! A message's chance depends on its score, on its part of the mail and on earlier mail alone. It is never
//! zero, and is recorded with the sample.

use crate::stats::threshold::Weights;
use crate::store::Part;

/// Clean mail from this score up is drawn like flagged mail, so that the audit can tell what a lower
/// threshold would do.
pub(super) const NEAR: f64 = 0.7;

/// Strangers' mail is drawn this many times as often, since no other evidence speaks for it.
const FAVOUR: f64 = 2.0;

/// Whether mail is drawn at the higher of the two chances.
pub(super) fn is_high(score: f64, flagged: bool) -> bool {
    flagged || score >= NEAR
}

/// Sets the chances so that about `per_day` messages are drawn a day, whatever the volume.
#[derive(Clone, Debug)]
pub struct Sampler {
    per_day: f64,
    /// The last day's mail from strangers and from others, each low and high.
    counts: [[f64; 2]; 2],
}

/// The chances of one moment, and the luck of one message.
#[derive(Clone, Copy, Debug)]
pub struct Lot {
    heaviest: Weights,
    favour: f64,
    uniform: f64,
}

/// How a sample was drawn.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub heaviest: Weights,
    pub weight: f64,
}

impl Sampler {
    pub fn new(per_day: u32) -> Self {
        Self { per_day: per_day.into(), counts: Default::default() }
    }

    /// Replaces its own counts with those of the last day, which include other hosts' mail.
    pub fn update(&mut self, last_day: impl IntoIterator<Item = (Part, f64, bool, u64)>) {
        self.counts = Default::default();
        for (part, score, flagged, messages) in last_day {
            self.count(part, score, flagged, messages);
        }
    }

    pub fn count(&mut self, part: Part, score: f64, flagged: bool, messages: u64) {
        let own = &mut self.counts[usize::from(part != Part::Stranger)];
        own[usize::from(is_high(score, flagged))] += messages as f64;
    }

    /// Two thirds of the places go to flagged mail. Where less is flagged, fewer clean messages
    /// are drawn too, or they would crowd the few flagged ones out of a short review.
    pub fn lot(&self, uniform: f64) -> Lot {
        let ([strangers, known], least_places) = (self.counts, self.per_day / 10.0);
        let is_one_part = known == [0.0; 2];
        let has_room_for_all = self.counts.as_flattened().iter().sum::<f64>() < least_places;
        let favour = if is_one_part || has_room_for_all { 1.0 } else { FAVOUR };
        let [clean, flagged] = [0, 1].map(|side| strangers[side] + known[side] / favour + 1.0);
        let flagged_places = flagged.min(self.per_day * 2.0 / 3.0);
        let clean_places = (flagged_places / 2.0).max(least_places);
        let flagged = favour * flagged / flagged_places;
        let heaviest = Weights { flagged, clean: (favour * clean / clean_places).max(flagged) };
        Lot { heaviest, favour, uniform }
    }
}

impl Lot {
    pub fn draw(self, part: Part, score: f64, flagged: bool) -> Option<Draw> {
        let Self { heaviest, favour, uniform } = self;
        let favour = if part == Part::Stranger { favour } else { 1.0 };
        let weight = heaviest.of(is_high(score, flagged)) / favour;
        (uniform < 1.0 / weight).then_some(Draw { heaviest, weight })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// For each kind of mail of a day that is like the one before, its samples and their weight.
    fn day<const N: usize>(per_day: u32, mail: [(Part, f64, bool, u64); N]) -> [(u32, f64); N] {
        let (mut random, mut sampler) = (ChaCha8Rng::seed_from_u64(1), Sampler::new(per_day));
        sampler.update(mail);
        mail.map(|(part, score, flagged, messages)| {
            let draw = |_| sampler.lot(random.random()).draw(part, score, flagged);
            let drawn = (0..messages).filter_map(draw);
            drawn.fold((0, 0.0), |(count, sum), draw| (count + 1, sum + draw.weight))
        })
    }

    #[test]
    fn flagged_mail_is_sampled_most_and_the_weights_add_up_to_the_mail() {
        let [flagged, clean] =
            day(200, [(Part::Stranger, 0.9, true, 2000), (Part::Stranger, 0.1, false, 98_000)]);
        assert!((105..165).contains(&flagged.0) && (45..90).contains(&clean.0));
        assert!((70_000.0..130_000.0).contains(&(flagged.1 + clean.1)));
    }

    #[test]
    fn a_few_flagged_messages_and_near_misses_are_all_drawn_and_not_crowded_out() {
        let mail = [(0.9, true, 10), (0.72, false, 5), (0.1, false, 10_000)];
        let [flagged, near, clean] = day(200, mail.map(|(a, b, c)| (Part::Stranger, a, b, c)));
        assert!((flagged.0, near.0) == (10, 5) && clean.0 < 35, "{clean:?}");
    }

    #[test]
    fn strangers_are_favoured_and_every_part_keeps_its_weight() {
        let parts = [Part::Stranger, Part::Regular, Part::Conversation];
        let drawn = day(8000, parts.map(|part| (part, 0.1, false, 10_000)));
        assert!(drawn[0].0 > 340 && drawn[1..].iter().all(|own| (150..250).contains(&own.0)));
        assert!(drawn.iter().all(|own| (8000.0..12_000.0).contains(&own.1)), "{drawn:?}");
    }

    #[test]
    fn zero_turns_the_audit_off() {
        let mail = [true, false].map(|flagged| (Part::Stranger, 0.1, flagged, 500));
        assert_eq!(day(0, mail), [(0, 0.0); 2]);
    }
}
