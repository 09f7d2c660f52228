//! What holds for every signal.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::cases::cases;
use super::draft::Draft;
use crate::detector::facts::{Facts, Texts};
use crate::detector::model::Model;
use crate::detector::signals::family::Family;
use crate::detector::signals::findings::{FAMILIES, Findings, all};
use crate::detector::{Background, Observed, authors, excerpts};

/// The names of the signals in each view of the message, its own first.
fn views(draft: &Draft) -> Vec<Vec<&'static str>> {
    let names = |findings: Findings| findings.list.iter().map(|found| found.signal.name).collect();
    let recall = |_: &_| draft.acquaintance.clone();
    let background = Background { recall: Some(&recall), ..draft.background() };
    let message = draft.message();
    Observed::with(&message, &draft.site(), background).findings.into_iter().map(names).collect()
}

#[test]
fn each_message_raises_its_signal_and_no_near_miss_does() {
    let mut failures = Vec::new();
    for case in cases() {
        let name = case.signal.name;
        let first_with = |views: &[Vec<&str>]| views.iter().position(|view| view.contains(&name));
        let (raises, near_miss) = (views(&case.raises), views(&case.near_miss));
        if first_with(&raises).map(|view| view > 0) != Some(case.in_later_view) {
            failures.push(format!("{name} is not raised where its case says, in {raises:?}"));
        }
        if first_with(&near_miss).is_some() {
            failures.push(format!("{name} is raised by its near miss, in {near_miss:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_built_in_model_weighs_each_signal_in_the_direction_of_its_prior() {
    let model = Model::builtin().unwrap();
    let weighing = &model.two_stage().unwrap().with_sender;
    let unweighed =
        all().filter(|signal| weighing.weight(signal.id) * f64::from(signal.prior) <= 0.0);
    let names = unweighed.map(|signal| signal.name).collect_vec();
    assert!(names.is_empty(), "{names:?} have no such weight; retrain as docs/training.md says");
}

#[test]
fn no_two_signals_share_an_id() {
    assert!(all().map(|signal| signal.id).all_unique());
}

#[test]
fn families_find_the_same_in_any_order() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut compare = |facts: &Facts<'_>| {
        let found = |families: Vec<&Family>| {
            let list = Findings::by(families, facts).list.into_iter();
            let plain = list.map(|found| (found.signal.name, found.value.to_bits(), found.reason));
            plain.sorted().collect_vec()
        };
        let mut shuffled = FAMILIES.iter().collect_vec();
        shuffled.shuffle(&mut random);
        let usual = found(FAMILIES.iter().collect());
        assert_eq!(found(FAMILIES.iter().rev().collect()), usual);
        assert_eq!(found(shuffled), usual);
    };
    for draft in cases().flat_map(|case| [case.raises, case.near_miss]) {
        let (message, site) = (draft.message(), draft.site());
        for byline in authors::bylines(&message, &site) {
            let texts = Texts::of(&message, &byline);
            let facts = Facts::new(&message, &byline, &texts, &site, draft.background());
            compare(&facts);
            let excerpts = excerpts::of(&facts);
            let mut facts = facts;
            for excerpt in &excerpts {
                facts.read(excerpt);
                compare(&facts);
            }
        }
    }
}
