//! From the detector's verdict, the rules and the recipients to the action. Nothing else decides one
//! for incoming mail.

use strum::{Display, IntoStaticStr};

use super::rule::Effect;
use super::rulebook::Hit;
use crate::detector::Verdict;
use crate::settings::{Action, Settings, Treatment};

/// What bears on the action besides the verdict.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// The message has more forged verdict headers than can be deleted.
    pub is_flood: bool,
    /// Other people's mail decided how much of it was read.
    pub is_starved: bool,
    /// The audit has confirmed an alarm, and the settings ask for protection.
    pub is_protected: bool,
    /// Our name server was down, so a real sender could not prove himself.
    pub is_resolver_down: bool,
    /// An allowance names its sender, and a check that could have proven him did not run.
    pub is_unverified: bool,
}

/// What settled a decision.
#[derive(Clone, Copy, Debug, Display, Eq, IntoStaticStr, PartialEq)]
#[strum(serialize_all = "lowercase")]
pub enum Ground {
    /// The model's verdict, with the action in the settings.
    Threshold,
    /// The second threshold.
    Sure,
    /// One of the operator's rules, or a block list.
    Rule,
    /// Another recipient of the same message gets a milder action.
    Recipients,
    Forgeries,
    Protection,
    Memory,
    Resolver,
    Unverified,
    Failure,
    Outgoing,
    /// Outgoing mail that passes a flagged message on.
    Forward,
}

/// A message as it stands for one recipient.
#[derive(Clone)]
pub struct Case {
    /// The model's verdict, once the links that are allowed are left out.
    pub judged: Verdict,
    pub is_sure: bool,
    pub hit: Option<Hit>,
    pub treatment: Treatment,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub action: Action,
    pub ground: Ground,
    /// The rule that gave the verdict.
    pub hit: Option<Hit>,
}

impl Decision {
    /// A message cannot be split. It is marked if it is phishing for anyone, and gets the mildest action.
    pub fn of(cases: impl IntoIterator<Item = Case>, conditions: Conditions) -> Self {
        let mut each = cases.into_iter().map(|case| Self::of_one(case, conditions));
        let first = each.next().unwrap_or(Self::passing(Verdict::Unscored, Ground::Failure));
        each.fold(first, |one, other| {
            let weight =
                |own: &Self| (own.verdict == Verdict::Phish, own.action, own.hit.is_some());
            let (strict, mild) =
                if weight(&one) >= weight(&other) { (one, other) } else { (other, one) };
            let is_softened = mild.action < strict.action;
            let ground = if is_softened { Ground::Recipients } else { strict.ground };
            Self { action: strict.action.min(mild.action), ground, ..strict }
        })
    }

    pub fn passing(verdict: Verdict, ground: Ground) -> Self {
        Self { verdict, action: Action::Header, ground, hit: None }
    }

    /// No fault of ours, and no one else's mail, gets a message more than its headers.
    fn of_one(Case { judged, is_sure, hit, treatment }: Case, conditions: Conditions) -> Self {
        let hit = hit.filter(|hit| hit.effect != Effect::Allow || !conditions.is_flood);
        let verdict = match &hit {
            Some(hit) => Verdict::of(hit.effect != Effect::Allow),
            None if conditions.is_flood => Verdict::Phish,
            None => judged,
        };
        let Treatment { action, sure_action, is_opted_out } = treatment;
        let (action, ground) = match verdict {
            _ if judged == Verdict::Unscored => (Action::Header, Ground::Failure),
            Verdict::Clean if hit.is_some() => (Action::Header, Ground::Rule),
            Verdict::Clean => (Action::Header, Ground::Threshold),
            _ if is_opted_out => (Action::Header, Ground::Recipients),
            _ if hit.is_some() => (action, Ground::Rule),
            _ if conditions.is_starved => (Action::Header, Ground::Memory),
            _ if conditions.is_resolver_down => (Action::Header, Ground::Resolver),
            _ if conditions.is_unverified => (Action::Header, Ground::Unverified),
            _ if conditions.is_flood => (action, Ground::Forgeries),
            _ if is_sure && sure_action > action => (sure_action, Ground::Sure),
            _ => (action, Ground::Threshold),
        };
        // An alarm speaks against the model, and not against the operator's rules.
        if conditions.is_protected && action.withholds() && ground != Ground::Rule {
            return Self::passing(verdict, Ground::Protection);
        }
        Self { verdict, action, ground, hit }
    }

    /// As records and the report header name what settled it.
    pub fn rule(&self) -> &str {
        self.hit.as_ref().map_or(self.ground.into(), |hit| &hit.name)
    }
}

/// Whether some action falls back to headers, given whether an audit has confirmed an alarm.
pub fn falls_back(settings: &Settings, confirmed: bool) -> bool {
    confirmed && settings.policy.protect && settings.withholds_mail()
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::detector::Verdict::{Clean, Phish, Unscored};
    use crate::settings::Action::{Header, Quarantine, Reject, Tag};

    fn case(judged: Verdict, action: Action, effect: Option<Effect>) -> Case {
        let hit = effect.map(|effect| Hit {
            number: 0,
            effect,
            name: String::new(),
            matched: String::new(),
        });
        let treatment = Treatment { action, sure_action: Reject, is_opted_out: false };
        Case { judged, is_sure: false, hit, treatment }
    }

    fn decide<const N: usize>(
        cases: [Case; N],
        conditions: Conditions,
    ) -> (Verdict, Action, Ground) {
        let Decision { verdict, action, ground, .. } = Decision::of(cases, conditions);
        (verdict, action, ground)
    }

    #[test]
    fn only_the_models_actions_that_withhold_mail_fall_back() {
        let protected = Conditions { is_protected: true, ..Conditions::default() };
        for (&action, kept) in Action::VARIANTS.iter().zip([Header, Tag, Header, Header]) {
            assert_eq!(decide([case(Phish, action, None)], protected).1, kept);
            assert_eq!(decide([case(Clean, action, Some(Effect::Block))], protected).1, action);
        }
        let sure = Case { is_sure: true, ..case(Phish, Tag, None) };
        assert_eq!(decide([sure.clone()], Conditions::default()), (Phish, Reject, Ground::Sure));
        assert_eq!(decide([sure], protected), (Phish, Header, Ground::Protection));
    }

    #[test]
    fn only_phishing_that_was_read_in_full_is_rejected() {
        let none = Conditions::default();
        let flood = Conditions { is_flood: true, ..none };
        for (judged, effect, conditions, expected) in [
            (Phish, None, none, (Phish, Reject, Ground::Threshold)),
            (Clean, None, none, (Clean, Header, Ground::Threshold)),
            (Phish, Some(Effect::Allow), none, (Clean, Header, Ground::Rule)),
            (Clean, Some(Effect::Wave), none, (Phish, Reject, Ground::Rule)),
            (Clean, Some(Effect::Allow), flood, (Phish, Reject, Ground::Forgeries)),
            (Unscored, None, flood, (Phish, Header, Ground::Failure)),
            (Phish, None, Conditions { is_starved: true, ..none }, (Phish, Header, Ground::Memory)),
            (
                Phish,
                None,
                Conditions { is_resolver_down: true, ..none },
                (Phish, Header, Ground::Resolver),
            ),
            (
                Phish,
                None,
                Conditions { is_unverified: true, ..none },
                (Phish, Header, Ground::Unverified),
            ),
        ] {
            assert_eq!(decide([case(judged, Reject, effect)], conditions), expected);
        }
    }

    #[test]
    fn a_message_for_several_is_marked_and_gets_the_mildest_action() {
        let (strict, none) = (case(Phish, Reject, None), Conditions::default());
        let mut opted_out = strict.clone();
        opted_out.treatment.is_opted_out = true;
        for (other, action) in [
            (case(Phish, Quarantine, None), Quarantine),
            (case(Phish, Reject, Some(Effect::Allow)), Header),
            (case(Clean, Reject, None), Header),
            (opted_out, Header),
        ] {
            let expected = (Phish, action, Ground::Recipients);
            assert_eq!(decide([strict.clone(), other.clone()], none), expected);
            assert_eq!(decide([other, strict.clone()], none), expected);
        }
    }
}
