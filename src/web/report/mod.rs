//! The report: one document with its style and plots inline, and no script or link.

mod plots;

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::mail_text::mail;
use super::page::{POLICY, document, figures};
use crate::clock::{local_date, local_time};
use crate::postmaster::report::{Counts, Rank, Report};
use crate::stats::percent::percent;

impl Report {
    pub fn html(&self) -> String {
        let title = format!("phishd report, {}", self.period());
        let policy = html! { meta http-equiv="Content-Security-Policy" content=(POLICY); };
        let body = html! {
            h1 { (title) }
            (self.sections())
            footer { "Times are local. This file names people and holds subjects of mail." }
        };
        document(&title, policy, body)
    }

    pub(super) fn period(&self) -> String {
        format!("{} to {}", local_date(self.since), local_date(self.until - 1))
    }

    pub(super) fn sections(&self) -> Markup {
        html! { (self.volumes()) (self.rates()) (self.largest_waves()) (self.rankings()) }
    }

    fn volumes(&self) -> Markup {
        let total = self.total;
        let share = if total.incoming > 0 {
            format!(", {}", percent(total.flagged as f64 / total.incoming as f64))
        } else {
            String::new()
        };
        let withheld: i64 =
            ["quarantine", "reject"].iter().filter_map(|&name| self.actions.get(name)).sum();
        let tiles = [
            (total.incoming, "incoming messages".to_owned()),
            (total.flagged, format!("flagged{share}")),
            (withheld, "held or rejected".to_owned()),
            (total.outgoing, format!("outgoing, {} flagged", total.outgoing_flagged)),
        ];
        html! {
            div.tiles { @for (number, words) in tiles { p { strong { (plots::grouped(number)) } (words) } } }
            (daily(&self.days))
            p.note {
                "Of the incoming mail, " (total.unscored) " passed unscored and " (total.exempt) " were exempt."
                @for (deed, messages) in &self.deeds { " Later " (deed) ": " (messages) "." }
            }
        }
    }

    fn rates(&self) -> Markup {
        html! {
            h2 { "Legitimate mail that was flagged" }
            div.scroll tabindex="0" role="group" aria-label="Rates" { table {
                thead { tr {
                    th { "Evidence" } th { "Covers" } th.number { "Flagged" } th.number { "Rate" } th.number { "95% bounds" }
                } }
                tbody { @for rate in &self.false_positives { tr {
                    th scope="row" { (rate.evidence) } td { (rate.covers) }
                    (figures(rate.mail.flagged, rate.mail.messages, rate.mail.fpr))
                } } }
            } }
            div.two {
                figure { (plots::rates(&self.false_positives, self.target)) }
                p.note {
                    "Each dot is a rate, and its line the 95% bounds. Mail that a rule of yours allowed counts as clean. "
                    "Only the audit speaks for all incoming mail, and it needs your labels from " code { "phishd review" } ". "
                    "Its rate is weighted, since flagged mail is sampled most."
                }
            }
        }
    }

    fn largest_waves(&self) -> Markup {
        html! {
            h2 { "Waves that were flagged or reported" }
            @if self.waves.is_empty() { p.note { "There was none." } } @else { div.scroll tabindex="0" role="group" aria-label="Waves" { table {
                thead { tr {
                    th { "Subject" }
                    @for name in ["First seen", "Messages", "Recipients", "Flagged", "Reports"] { th.number { (name) } }
                } }
                tbody { @for wave in &self.waves { tr {
                    td.mail { (mail(&wave.subject)) br; code.note { (wave.id) } }
                    td.number { (local_time(wave.first)) }
                    td.number { (wave.messages) @if wave.has_more { "+" } }
                    @for number in [wave.recipients.len(), wave.flagged, wave.reports] { td.number { (number) } }
                } } }
            } } }
        }
    }

    fn rankings(&self) -> Markup {
        html! {
            div.two { (ranking("Most imitated brands", &self.brands)) (ranking("Most targeted people", &self.people)) }
            p.note {
                "Both count flagged messages: the " (self.ranked) " of this period that the history still has."
            }
        }
    }
}

pub(super) fn daily(days: &BTreeMap<String, Counts>) -> Markup {
    html! {
        div.two {
            figure { figcaption { "Incoming mail, by day" } (plots::days("Incoming mail, by day", "before", days, |day| day.incoming)) }
            figure { figcaption { "Flagged mail, by day" } (plots::days("Flagged mail, by day", "now", days, |day| day.flagged)) }
        }
    }
}

fn ranking(title: &str, ranks: &[Rank]) -> Markup {
    let most = ranks.first().map_or(1, |first| first.messages);
    html! { section {
        h2 { (title) }
        @if ranks.is_empty() { p.note { "There was none." } }
        table.ranking { @for Rank { name, messages } in ranks { tr {
            td.mail { (mail(name)) }
            td.number { (messages) }
            td { svg.bar viewBox={ "0 0 " (most) " 1" } preserveAspectRatio="none" aria-hidden="true" { rect.now width=(messages) height="1" {} } }
        } } }
    } }
}
