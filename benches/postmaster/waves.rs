//! What confirming a lure stops: Phishing Pot in the order of its dates, and then all legitimate mail
//! with every lure confirmed. The site has no memory, which would only spare more legitimate mail.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use phishd::clock::DAY;
use phishd::corpus::Label;
use phishd::detector::Verdict;
use phishd::policy::{Effect, Imprint, Pattern, Rule, Rulebook};
use rayon::prelude::*;

struct Lure {
    at: i64,
    is_missed: bool,
    imprint: Imprint,
}

pub fn run(corpora: &Path) {
    let setup = crate::setup();
    let lure = |message: phishd::mail::Message| {
        let at = message.headers.received().or(message.headers.date());
        let record = crate::receive(&setup, message);
        let is_missed = record.decision.verdict == Verdict::Clean;
        Lure { at: at.unwrap_or(0), is_missed, imprint: *record.imprint.unwrap() }
    };
    let pot = crate::mail(corpora, crate::PHISH);
    let lures = pot.map(lure).sorted_by_key(|lure| lure.at).collect_vec();
    let misses = lures.iter().filter(|lure| lure.is_missed).collect_vec();
    println!("{} messages, of which the model misses {}.\n", lures.len(), misses.len());

    println!(
        "| The operator confirms | Confirmations | Misses that follow a confirmed near copy | Stopped |\n|---|---|---|---|"
    );
    for (name, days, only_misses) in [
        ("each miss that gets through; 30 days", 30, true),
        ("the same, never expiring", 36_500, true),
        ("flagged mail too; 30 days", 30, false),
    ] {
        let (mut confirmed, mut later, mut stopped) = (Vec::<&Lure>::new(), 0, 0);
        for lure in lures.iter().filter(|lure| lure.at > 0 && (lure.is_missed || !only_misses)) {
            let live = || {
                confirmed.iter().filter(|own| lure.at - own.at < days * DAY).map(|own| &own.imprint)
            };
            let is_copy = live().any(|own| lure.imprint.is_copy_of(own));
            later += usize::from(
                lure.is_missed && live().any(|own| lure.imprint.sketch.is_twin_of(&own.sketch)),
            );
            stopped += usize::from(lure.is_missed && is_copy);
            confirmed.extend((!is_copy).then_some(lure));
        }
        println!("| {name} | {} | {later} | {stopped} |", confirmed.len());
    }

    let rule = |(place, lure): (usize, &Lure)| {
        let pattern =
            Pattern::Lure { id: place.to_string(), imprint: Box::new(lure.imprint.clone()) };
        Rule::new(Effect::Wave, pattern, 0)
    };
    setup
        .in_force
        .rules
        .store(Arc::new(Rulebook::new(lures.iter().enumerate().map(rule).collect())));
    let is_copy = |message| crate::receive(&setup, message).decision.hit.is_some();
    let own = crate::mail(corpora, crate::PHISH).map(is_copy).filter(|&is_copy| is_copy).count();
    println!(
        "\n| With all {} confirmed | Messages | Flagged as copies |\n|---|---|---|",
        lures.len()
    );
    println!("| The lures themselves | {} | {own} |", lures.len());
    let mut all = Vec::new();
    let files = walkdir::WalkDir::new(corpora).sort_by_file_name().into_iter().flatten();
    for file in files.filter(|file| file.file_type().is_file()).map(walkdir::DirEntry::into_path) {
        let items = phishd::corpus::read(&file, &Default::default()).flatten();
        let is_named_ham = file.file_name().unwrap().to_string_lossy().starts_with("ham");
        let ham = items.filter(|item| item.label.map_or(is_named_ham, |label| label == Label::Ham));
        let each: Vec<bool> = ham.par_bridge().map(|item| is_copy(item.message())).collect();
        let copies = each.iter().filter(|&&is_copy| is_copy).count();
        if copies > 0 {
            println!("| {} | {} | {copies} |", file.display(), each.len());
        }
        all.push((each.len(), copies));
    }
    let (messages, copies) = all.iter().fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    println!("| All legitimate mail | {messages} | {copies} |");
}
