//! Tests of the status, on ledgers that are fed by hand.

use super::current::Current;
use super::ledger::Ledger;
use super::traffic::cell;
use super::{Goal, Remedy, Sample, Sources, State, Status, diagnose, prescribe};
use crate::clock::DAY;
use crate::corpus::Label;
use crate::detector::{Calibration, Model, Score};
use crate::pipeline::Issuer;
use crate::settings::MonitorSettings;
use crate::store::{Confirmation, Entry, Evidence, Host, Part, Rescore};

pub const NOW: i64 = 1_800_000_000;

/// A ledger that is fed in order of arrival, each message from a domain of its own.
pub struct Story {
    pub ledger: Ledger,
    pub at: i64,
    issuer: Issuer,
    domain: i64,
}

impl Story {
    pub fn new() -> Self {
        let (name, model) = ("mx".to_owned(), "m".to_owned());
        let host = Host {
            name,
            model,
            fingerprint: 1,
            threshold: 0.5,
            target: 0.005,
            catch_rate: 0.9,
            seen: NOW,
        };
        Self { ledger: Ledger::new(host), at: NOW, issuer: Issuer::new(1), domain: 0 }
    }

    pub fn ham(&mut self, evidence: Evidence, flagged: bool, count: usize) -> &mut Self {
        self.mail(evidence, flagged, Some(Label::Ham), count)
    }

    fn mail(
        &mut self,
        evidence: Evidence,
        flagged: bool,
        label: Option<Label>,
        count: usize,
    ) -> &mut Self {
        for _ in 0..count {
            self.domain += 1;
            let id = self.issuer.issue(self.at, flagged);
            self.ledger.extend([Entry {
                score: if flagged { 0.9 } else { 0.1 },
                domain: self.domain,
                label,
                is_vouched: flagged && label.is_some(),
                ..Entry::bare(id, evidence, self.ledger.host.fingerprint)
            }]);
        }
        self
    }

    /// Of regular senders' mail, every `one_in` is flagged. Those get `labels` in turn, over and over.
    fn regulars(&mut self, flagged: usize, one_in: usize, labels: &[Option<Label>]) -> &mut Self {
        for &label in labels.iter().cycle().take(flagged) {
            self.ham(Evidence::Regular, false, one_in - 1).mail(Evidence::Regular, true, label, 1);
        }
        self
    }

    fn switch(&mut self, fingerprint: i64) -> &mut Self {
        self.ledger.follow(Host { fingerprint, ..self.ledger.host.clone() });
        self
    }

    /// Has the host's model make this of all that it has yet to score.
    fn rescore(&mut self, rescore: Rescore) -> &mut Self {
        let ids = Vec::from_iter(self.ledger.to_rescore());
        self.ledger.rescores.extend(ids.into_iter().map(|id| (id, rescore)));
        self
    }

    fn sample(&self) -> Sample {
        Current::of(&self.ledger, &self.status(), 0).sample()
    }

    pub fn status(&self) -> Status {
        Status::of(&self.ledger, &MonitorSettings::default(), NOW)
    }
}

#[test]
fn ok_takes_an_upper_bound_under_twice_the_target_within_the_window() {
    let mut story = Story::new();
    story.at = NOW - 31 * DAY;
    assert_eq!(story.ham(Evidence::Reply, false, 1000).status().state, State::InsufficientData);
    story.at = NOW;
    assert_eq!(story.ham(Evidence::Reply, false, 367).status().state, State::InsufficientData);
    let status = story.ham(Evidence::Reply, false, 1).status();
    assert_eq!(status.state, State::Ok);
    assert!(status.summary.contains("replies to your own mail"), "{}", status.summary);
}

#[test]
fn evidence_dated_in_the_future_does_not_count() {
    let mut story = Story::new();
    story.at = NOW + 365 * DAY;
    story.ledger.traffic.set(1, story.at, 0, 150);
    let status = story.ham(Evidence::Reply, false, 1000).status();
    assert_eq!((status.state, status.traffic.last_day.messages), (State::InsufficientData, 0));
}

#[test]
fn the_worst_kind_wins() {
    let mut story = Story::new();
    story.ham(Evidence::Reply, false, 4000).ham(Evidence::Correspondent, true, 3);
    assert_eq!(story.status().state, State::InsufficientData);
    assert_eq!(story.ham(Evidence::Correspondent, true, 2).status().state, State::Alarm);
}

#[test]
fn reports_give_a_floor_and_nothing_else() {
    let mut story = Story::new();
    story.ledger.traffic.set(1, NOW, 0, 150);
    let status = story.ham(Evidence::Reply, false, 400).ham(Evidence::Report, true, 30).status();
    let reports = status.evidence[Evidence::Report as usize].window.fpr;
    assert!(reports.estimate.is_nan() && (reports.lower, reports.upper) == (0.2, 1.0));
    assert_eq!(status.state, State::Ok);
}

#[test]
fn only_the_audit_starts_protection_and_only_later_mail_ends_it() {
    let mut story = Story::new();
    assert!(!story.ham(Evidence::Reply, true, 500).status().protection);
    assert!(story.ham(Evidence::Audit, true, 5).status().protection);

    let mut other_model = Story::new();
    other_model.ham(Evidence::Reply, false, 1000);
    let id = other_model.issuer.issue(NOW, true);
    other_model.ledger.confirmations =
        vec![Confirmation { fingerprint: 2, model: "old".into(), id }];
    assert!(other_model.ham(Evidence::Reply, false, 367).status().protection);
    assert!(!other_model.ham(Evidence::Reply, false, 1).status().protection);

    let mut same_model = other_model;
    same_model.ledger.confirmations[0].model = same_model.ledger.host.model.clone();
    assert!(same_model.status().protection);
    assert!(!same_model.ham(Evidence::Audit, false, 368).status().protection);
}

#[test]
fn healthy_replies_do_not_answer_a_warning_and_an_audit_does() {
    let mut story = Story::new();
    story.ledger.traffic.set(1, NOW, cell(Part::Stranger, 0.9, true), 500);
    let remedy = |story: &mut Story| {
        let goal = Goal { threshold: 0.5, target: 0.005, min_catch_rate: 0.5 };
        (story.status().state, diagnose(&story.sample(), goal).remedy)
    };
    story.ham(Evidence::Reply, false, 400).ham(Evidence::Audit, false, 10);
    assert_eq!(remedy(&mut story), (State::Warning, Remedy::LabelMore { labels_needed: 20 }));
    assert_eq!(remedy(story.ham(Evidence::Audit, false, 20)), (State::Ok, Remedy::Healthy));
}

#[test]
fn in_an_alarm_the_sample_leaves_out_the_mail_from_before_the_rise() {
    let mut story = Story::new();
    story.ham(Evidence::Reply, false, 900).ham(Evidence::Correspondent, false, 900);
    story.ham(Evidence::Reply, true, 8).ham(Evidence::Correspondent, false, 3);
    assert_eq!(story.sample().ham_count(), 11);
}

const OTHER_MODEL: i64 = 2;
const OTHER_SETTINGS: i64 = 1 << 40;

#[test]
fn an_alarm_outlives_new_settings_and_ends_on_fresh_evidence_alone() {
    let mut story = Story::new();
    story.ham(Evidence::Reply, false, 500).ham(Evidence::Reply, true, 9).switch(OTHER_SETTINGS);
    let status = story.rescore(Rescore::Score(0.1)).status();
    let replies = status.reading(Evidence::Reply);
    assert_eq!((status.state, replies.window.messages), (State::Alarm, 0));
    assert_eq!((replies.stale.flagged, replies.stale.messages), (9, 509));
    assert_eq!(story.ham(Evidence::Reply, false, 367).status().state, State::Alarm);
    assert_eq!(story.ham(Evidence::Reply, false, 1).status().state, State::Ok);
}

#[test]
fn old_evidence_vouches_only_for_a_model_that_has_scored_it_and_never_saw_it() {
    let state = |fingerprint, rescore| {
        Story::new()
            .ham(Evidence::Reply, false, 400)
            .switch(fingerprint)
            .rescore(rescore)
            .status()
            .state
    };
    assert_eq!(state(OTHER_MODEL, Rescore::Score(0.1)), State::Ok);
    assert_eq!(state(OTHER_MODEL, Rescore::Score(0.9)), State::Alarm);
    assert_eq!(state(OTHER_MODEL, Rescore::Seen), State::InsufficientData);
    assert_eq!(state(OTHER_MODEL, Rescore::Lacking), State::InsufficientData);
    assert_eq!(state(OTHER_SETTINGS, Rescore::Score(0.1)), State::InsufficientData);
}

#[test]
fn a_model_that_clears_the_false_alarms_ends_the_alarm_only_if_they_were_enough_to_tell() {
    let state = |flagged, rescore| {
        Story::new()
            .ham(Evidence::Reply, true, flagged)
            .switch(OTHER_MODEL)
            .rescore(rescore)
            .status()
            .state
    };
    assert_eq!(state(20, Rescore::Score(0.1)), State::Alarm);
    assert_eq!(state(400, Rescore::Score(0.1)), State::Ok);
    assert_eq!(state(400, Rescore::Seen), State::Alarm);
}

#[test]
fn regular_senders_flagged_mail_warns_without_labels_and_alarms_with_a_few() {
    let state = |labels: &[_]| {
        Story::new().ham(Evidence::Reply, false, 400).regulars(60, 11, labels).status().state
    };
    assert_eq!(state(&[None]), State::Warning);
    assert_eq!(state(&[Some(Label::Ham), None, None, None, None]), State::Alarm);
    assert_eq!(state(&[Some(Label::Phish), None, None]), State::Warning);
    assert_eq!(state(&[Some(Label::Phish)]), State::Ok);
}

#[test]
fn labels_on_earlier_mail_never_speak_for_a_later_wave_and_no_review_ends_no_alarm() {
    let mut story = Story::new();
    story.regulars(12, 300, &[Some(Label::Ham)]).regulars(500, 2, &[None]);
    assert_eq!(story.status().state, State::Warning);
    story.at += DAY / 2;
    story.regulars(30, 10, &[Some(Label::Ham)]).regulars(200, 10, &[None]);
    assert_eq!(story.status().state, State::Alarm);
}

#[test]
fn a_filter_that_flags_nothing_is_not_ok() {
    let mut story = Story::new();
    story.ham(Evidence::Audit, false, 400).ledger.host.catch_rate = 0.0;
    assert!(story.status().summary.contains("misses 100% of the held-out"));
    story.ledger.host.catch_rate = 0.9;
    assert_eq!(story.status().state, State::Ok);
    let status = story.mail(Evidence::Audit, false, Some(Label::Phish), 10).status();
    assert_eq!((status.state, status.miss_rate.missed), (State::Warning, 10));
}

#[test]
fn the_audit_earns_a_calibrated_threshold_back_and_replies_do_not() {
    let builtin = Model::builtin().unwrap();
    let model = builtin.with_calibration(Calibration {
        threshold: Score::new(0.95),
        on_site: true,
        ..builtin.calibration().clone()
    });
    let remedy = |evidence| {
        let mut story = Story::new();
        story.ham(evidence, false, 600).ledger.host.threshold = 0.95;
        let current = Current::of(&story.ledger, &story.status(), 0);
        let goal = Goal { threshold: 0.95, target: 0.005, min_catch_rate: 0.5 };
        prescribe(&model, current.sample(), Some((&current, &Sources::default())), goal, || {
            panic!("fitted")
        })
        .remedy
    };
    assert_eq!(remedy(Evidence::Reply), Remedy::Healthy);
    assert_eq!(remedy(Evidence::Audit), Remedy::Recalibrate { threshold: 0.1 });
}

#[test]
fn an_alarm_that_another_models_scores_have_answered_stays_answered_when_they_go_stale() {
    let mut story = Story::new();
    story.ham(Evidence::Reply, true, 400).switch(OTHER_MODEL).rescore(Rescore::Score(0.1));
    let answer = story.status().reading(Evidence::Reply).answers.unwrap();
    assert_eq!(story.switch(OTHER_SETTINGS).status().state, State::Alarm);
    story.ledger.answers.push(("reply".into(), answer));
    assert_eq!(story.status().state, State::InsufficientData);
}

#[test]
fn allowed_mail_counts_as_clean_only_while_its_rule_stands() {
    let mut story = Story::new();
    let allowed =
        story.ham(Evidence::Reply, false, 400).ledger.entries(Evidence::Reply, NOW).step_by(10);
    let allowed =
        Vec::from_iter(allowed.map(|&own| Entry { score: 0.9, allowed_by: Some(7), ..own }));
    story.ledger.extend(allowed);
    for (expires, state) in [(0, State::Ok), (NOW + 1, State::Ok), (NOW, State::Alarm)] {
        story.ledger.allowances = vec![(7, expires)];
        assert_eq!(story.status().state, state);
    }
}

#[test]
fn an_old_review_does_not_vouch_for_mail_that_is_flagged_far_more_often() {
    let mut story = Story::new();
    story.at = NOW - 20 * DAY;
    story.ham(Evidence::Audit, false, 400);
    for days_ago in 0..=20 {
        let flagged = if days_ago < 18 { 40 } else { 1 };
        story.ledger.traffic.set(1, NOW - days_ago * DAY, cell(Part::Stranger, 0.1, false), 100);
        story.ledger.traffic.set(1, NOW - days_ago * DAY, cell(Part::Stranger, 0.9, true), flagged);
    }
    assert!(story.status().summary.contains("since your last review"));
}
