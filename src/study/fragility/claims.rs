//! Judges the paper's claims from the results.
//!
//! A claim is a list of checks, each a measure and a range. A check passes if the measure's whole
//! band is in the range, and fails if none of it is. With a band across a bound, or too few
//! messages, it decides nothing. One failed check refutes a claim, and it holds only if all pass.

use maud::{Markup, html};

use crate::stats::band::Band;
use crate::study::page::{compared, number};

/// A measure on fewer test messages of a class decides nothing.
pub const FEWEST_MESSAGES: usize = 30;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Holds,
    NotTestable,
    DoesNotHold,
}

pub struct Claim {
    pub statement: &'static str,
    pub checks: Vec<Check>,
}

pub struct Check {
    name: String,
    band: Option<Band>,
    messages: usize,
    above: Option<f64>,
    below: Option<f64>,
}

impl Claim {
    pub fn standing(&self) -> Standing {
        self.checks.iter().map(Check::standing).max().unwrap_or(Standing::NotTestable)
    }
}

impl Check {
    /// `messages` is the size of the smaller class behind the measure.
    pub fn new(name: impl Into<String>, band: Option<Band>, messages: usize) -> Check {
        Check { name: name.into(), band, messages, above: None, below: None }
    }

    pub fn above(self, bound: f64) -> Check {
        Check { above: Some(bound), ..self }
    }

    pub fn below(self, bound: f64) -> Check {
        Check { below: Some(bound), ..self }
    }

    pub fn within(self, distance: f64) -> Check {
        self.above(-distance).below(distance)
    }

    /// For a measure that rests on other mail than its dataset's test partition.
    pub fn on(self, messages: Option<f64>) -> Check {
        Check { messages: messages.unwrap_or(0.0).round() as usize, ..self }
    }

    fn standing(&self) -> Standing {
        let above = self.above.unwrap_or(f64::NEG_INFINITY);
        let below = self.below.unwrap_or(f64::INFINITY);
        match self.band.filter(|_| self.messages >= FEWEST_MESSAGES) {
            Some(band) if band.low > above && band.high < below => Standing::Holds,
            Some(band) if band.high <= above || band.low >= below => Standing::DoesNotHold,
            _ => Standing::NotTestable,
        }
    }

    pub fn markup(&self) -> Markup {
        let bounds = [("over", self.above), ("under", self.below)];
        let range: Vec<String> = (bounds.iter())
            .filter_map(|(side, bound)| Some(format!("{side} {}", number((*bound)?, 2))))
            .collect();
        let remark = match (self.band, self.standing()) {
            (None, _) => ": no data".into(),
            _ if self.messages < FEWEST_MESSAGES => {
                format!(": too few messages, {}", self.messages)
            }
            (_, Standing::NotTestable) => ": the band spans the bound".into(),
            (_, Standing::DoesNotHold) => ": not met".into(),
            (_, Standing::Holds) => String::new(),
        };
        html! {
            div { (self.name) " " (compared(self.band, None, 3)) " "
                span.band { "(" (range.join(" and ")) (remark) ")" } }
        }
    }
}

impl Standing {
    pub const ALL: [Standing; 3] = [Standing::Holds, Standing::DoesNotHold, Standing::NotTestable];

    pub fn title(self) -> &'static str {
        match self {
            Standing::Holds => "holds",
            Standing::DoesNotHold => "does not hold",
            Standing::NotTestable => "not testable",
        }
    }

    pub fn markup(self) -> Markup {
        html! {
            span.badge.good[self == Standing::Holds].bad[self == Standing::DoesNotHold] {
                (self.title())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::*;
    use super::*;

    fn check(low: f64, high: f64, messages: usize) -> Check {
        let band = Band { mean: (low + high) / 2.0, low, high, seeds: 10 };
        Check::new("AUC", Some(band), messages).above(0.4).below(0.6)
    }

    #[test]
    fn only_a_band_wholly_in_or_out_of_the_range_decides() {
        assert_eq!(check(0.45, 0.55, 30).standing(), Holds);
        assert_eq!(check(0.65, 0.70, 30).standing(), DoesNotHold);
        assert_eq!(check(0.10, 0.30, 30).standing(), DoesNotHold);
        assert_eq!(check(0.55, 0.65, 30).standing(), NotTestable);
        assert_eq!(check(0.45, 0.55, 29).standing(), NotTestable);
        assert_eq!(Check::new("AUC", None, 30).above(0.4).standing(), NotTestable);
    }

    #[test]
    fn a_claim_stands_as_its_worst_check() {
        let standing = |checks| Claim { statement: "", checks }.standing();
        assert_eq!(standing(vec![check(0.5, 0.5, 30), check(0.5, 0.5, 1)]), NotTestable);
        assert_eq!(standing(vec![check(0.9, 0.9, 30), check(0.5, 0.5, 1)]), DoesNotHold);
        assert_eq!(standing(vec![]), NotTestable);
    }
}
