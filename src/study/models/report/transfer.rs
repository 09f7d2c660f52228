//! How each model fares on the corpora that it was not trained on.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::marked;
use crate::stats::band::Band;
use crate::study::models::Kind;
use crate::study::models::findings::Findings;
use crate::study::models::outcome::{Scope, TARGET_FPR};
use crate::study::models::plan::Job;
use crate::study::page;

/// A threshold has failed when it flags more than this, as the daemon's monitor would judge it.
const TOLERATED_FPR: f64 = 2.0 * TARGET_FPR;

pub fn section(findings: &Findings) -> Markup {
    if findings.singles().len() < 2 {
        return html! { p { "Transfer needs at least two datasets." } };
    }
    html! {
        p {
            "Each model's threshold is frozen where it flags " (percent(TARGET_FPR))
            " of the held-out ham of its own dataset. It then scores the held-out part of every other dataset, "
            "less any message with a near twin in its own. The threshold fails on a dataset if it flags more than "
            (percent(TOLERATED_FPR)) " of that ham."
        }
        (answer(findings))
        (overview(findings))
        p { "Where many ham messages tie, as they do in a single tree, a threshold flags less than its target even at home." }
        @for (kind, jobs) in findings.by_model() {
            details { summary { (kind.title()) ": every pair of datasets" } (matrix(findings, jobs)) }
        }
    }
}

fn percent(share: f64) -> String {
    page::number(100.0 * share, 0) + "%"
}

fn mean(values: &[f64]) -> Option<f64> {
    Band::of(values).map(|band| band.mean)
}

fn failures(rates: &[f64]) -> String {
    format!("{} of {}", rates.iter().filter(|&&rate| rate > TOLERATED_FPR).count(), rates.len())
}

fn answer(findings: &Findings) -> Markup {
    type Family = (&'static str, fn(Kind) -> bool);
    let families: [Family; 4] = [
        ("Classical models", |kind| !kind.is_neural() && kind != Kind::Phishd),
        ("Networks trained from nothing", |kind| kind.is_neural() && kind.repository().is_none()),
        ("Pretrained transformers", |kind| kind.repository().is_some()),
        ("phishd's own learner", |kind| kind == Kind::Phishd),
    ];
    let line = |(name, holds): Family| {
        let models = findings.by_model().filter(|&(kind, _)| holds(kind)).collect_vec();
        let all = |metric| {
            models.iter().flat_map(|(_, jobs)| findings.across(jobs, metric)).collect_vec()
        };
        let rates = all("fpr");
        let (rate, auc) = (mean(&rates)?, mean(&all("auc"))?);
        let line = html! {
            strong { (name) ": " }
            @if rate > TOLERATED_FPR { span.badge.bad { "threshold fails" } } @else { span.badge.good { "threshold holds" } }
            " Elsewhere the mean false-positive rate is " (percent(rate)) " and the mean AUC " (page::number(auc, 3))
            ". It failed in " (failures(&rates)) " cases."
        };
        Some(marked(line, models.iter().flat_map(|(_, jobs)| *jobs)))
    };
    html! { ul { @for line in families.into_iter().filter_map(line) { li { (line) } } } }
}

fn overview(findings: &Findings) -> Markup {
    let cell = |value: Option<f64>, badness: fn(f64) -> f64| {
        let text = html! { (value.map_or("–".into(), |value| page::number(value, 3))) };
        page::shaded(text, value.map_or(0.0, badness))
    };
    let rows = findings.by_model().map(|(kind, jobs)| {
        let singles = jobs.iter().filter(|job| !job.dataset.is_merged);
        let own = singles.filter_map(|job| findings.mean(job, &Scope::Own, "auc")).collect_vec();
        let [auc, fpr, fnr] = ["auc", "fpr", "fnr"].map(|metric| findings.across(jobs, metric));
        vec![
            marked(html! { (kind.title()) }, jobs),
            cell(mean(&own), lost_ranking),
            cell(mean(&auc), lost_ranking),
            cell(auc.iter().copied().reduce(f64::min), lost_ranking),
            cell(mean(&fpr), |rate| rate),
            cell(fpr.iter().copied().reduce(f64::max), |rate| rate),
            cell(mean(&fnr), |rate| rate),
            html! { (failures(&fpr)) },
        ]
    });
    page::table(
        "At home, and on the other datasets; darker is worse",
        &[
            "Model",
            "Own AUC",
            "Mean AUC",
            "Worst AUC",
            "Mean FPR",
            "Worst FPR",
            "Mean FNR",
            "Threshold failed",
        ],
        rows,
    )
}

fn lost_ranking(auc: f64) -> f64 {
    2.0 * (1.0 - auc)
}

fn matrix(findings: &Findings, jobs: &[Job]) -> Markup {
    let singles = findings.singles();
    let row = |job: &Job| {
        let cells = singles.iter().map(|target| {
            if target.name == job.dataset.name {
                let auc = findings.band(job, &Scope::Own, "auc");
                return page::shaded(html! { "AUC " (page::compared(auc, None, 3)) }, 0.0);
            }
            let scope = Scope::Transfer(target.name.clone());
            let band = |metric| findings.band(job, &scope, metric);
            let count = |metric| page::number(findings.mean(job, &scope, metric).unwrap_or(0.0), 0);
            let cell = html! {
                @for (name, metric) in [("AUC ", "auc"), ("FPR ", "fpr"), ("FNR ", "fnr")] {
                    (name) (page::compared(band(metric), None, 3)) br;
                }
                span.band { (count("test_messages")) " tested, " (count("shared_messages")) " shared" }
            };
            page::shaded(cell, band("fpr").map_or(0.0, |band| band.mean))
        });
        chain([marked(html! { (job.dataset.name) }, [job])], cells).collect()
    };
    page::table(
        "Trained on the row's dataset and tested on the column's; darker flags more ham",
        &chain(["Trained on"], singles.iter().map(|dataset| dataset.name.as_str())).collect_vec(),
        jobs.iter().filter(|job| !job.dataset.is_merged).map(row),
    )
}
