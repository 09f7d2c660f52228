//! Puts the experiments' sections together as `report.html`, with the claims first.

use itertools::Itertools;
use maud::{Markup, html};

use super::claims::{FEWEST_MESSAGES, Standing};
use super::experiments::Experiment;
use super::pool::{Found, LLM, Pool};
use super::section::Section;
use crate::study::page;

pub fn html(pool: &Pool, sections: &[(&Experiment, Section)], seeds: u64) -> String {
    let body = html! {
        p {
            "A rerun of “Cross-Dataset Fragility of Phishing Detectors” by phishd "
            (env!("CARGO_PKG_VERSION")) ", with " (seeds) @if seeds == 1 { " seed. " } @else { " seeds. " }
            "Each value is a mean over seeds with its 95% band, and "
            span.paper style="display: inline" { "the paper's value" } " stands beneath it. A band \
            shows how much the splits and the learners vary on this mail. It says nothing of other mail."
        }
        @if seeds == 1 {
            p.note { "One seed gives no bands, so the claims are judged on single values." }
        }
        (stand_ins(pool))
        nav { ul {
            li { a href="#claims" { "The paper's claims" } }
            @for (experiment, _) in sections {
                li { a href={ "#" (experiment.name) } { (experiment.title) } }
            }
            li { a href="#choices" { "Where the paper is silent" } }
        } }
        (claims(pool, sections))
        @for (experiment, section) in sections {
            h2 id=(experiment.name) { (experiment.title) }
            @for block in &section.blocks { (block) }
        }
        h2 #choices { "Where the paper is silent" }
        ul { @for (experiment, section) in sections { @for choice in &section.choices {
            li { a href={ "#" (experiment.name) } { (experiment.title) } ". " (choice) }
        } } }
    };
    page::document("Do phishing detectors transfer between corpora?", body)
}

/// How many claims have each standing, such as `12 holds, 3 does not hold, 4 not testable`.
pub fn tally(sections: &[(&Experiment, Section)]) -> String {
    let standings = sections.iter().flat_map(|(_, section)| &section.claims).map(|c| c.standing());
    let standings = standings.collect_vec();
    let [hold, fail, open] =
        Standing::ALL.map(|kind| standings.iter().filter(|s| **s == kind).count());
    let total = standings.len();
    format!(
        "Of the paper's {total} claims: {hold} holding, {fail} not holding, {open} not testable on so little data."
    )
}

fn stand_ins(pool: &Pool) -> Markup {
    let differs = |source: &&Found| {
        source.role.stands_in_for.is_some() || !source.published && source.role.note.is_some()
    };
    let stand_ins = pool.sources.iter().filter(differs).collect_vec();
    html! {
        @if !stand_ins.is_empty() || !pool.missing.is_empty() {
            div.note {
                strong { "This run did not have all of the paper's files." }
                ul {
                    @for message in &pool.missing { li { (message) } }
                    @for Found { role, rows, .. } in stand_ins { li {
                        strong { (role.source.name) } " (" (page::number(rows.len() as f64, 0))
                        " messages with text) stands in for "
                        (role.stands_in_for.clone().unwrap_or_else(|| role.source.files.join(", ")))
                        ". " (role.note.as_deref().unwrap_or_default())
                    } }
                }
            }
        }
    }
}

fn claims(pool: &Pool, sections: &[(&Experiment, Section)]) -> Markup {
    let rows = sections.iter().flat_map(|(experiment, section)| {
        section.claims.iter().map(|claim| {
            vec![
                html! { a href={ "#" (experiment.name) } { (claim.statement) } },
                claim.standing().markup(),
                html! { @for check in &claim.checks { (check.markup()) } },
            ]
        })
    });
    html! {
        h2 #claims { "The paper's claims" }
        p {
            "The paper states its claims in words, so the ranges in brackets are ours. A claim holds \
            if each band lies inside its range, and does not hold if one lies outside. It is not \
            testable if a band spans a bound, or rests on fewer than " (FEWEST_MESSAGES)
            " messages of a class."
        }
        @for Found { role, .. } in &pool.sources { @if role.dataset == LLM && role.stands_in_for.is_some() {
            p.note {
                "The claims on LLM mail are judged on the stand-in " (role.source.name) " alone, with its \
                placeholders left in. Table 3 has any other LLM dataset, which can give quite another \
                result, and “Cleaning and formatting” has the AUC without placeholders."
            }
        } }
        div.claims { (page::table(&tally(sections), &["Claim", "Here", "Evidence"], rows)) }
    }
}
