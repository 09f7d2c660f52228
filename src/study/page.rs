//! The parts of a report: one HTML file that loads nothing and runs no script.
//!
//! All text is escaped. Only figures, which we draw ourselves, are inserted as they are.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::stats::band::Band;

pub fn document(title: &str, body: Markup) -> String {
    let policy = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
    };
    skeleton(title, include_str!("page.css"), policy, html! { main { h1 { (title) } (body) } })
}

/// Any whole page, with its style inline.
pub fn skeleton(title: &str, style: &str, head: Markup, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                (head)
                title { (title) }
                style { (PreEscaped(style)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// The first cell of each row is its heading.
pub fn table(
    caption: &str,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<Markup>>,
) -> Markup {
    html! {
        div.table { table {
            caption { (caption) }
            thead { tr { @for name in header { th scope="col" { (name) } } } }
            tbody { @for row in rows { tr {
                @for (column, cell) in row.iter().enumerate() {
                    @if column == 0 { th scope="row" { (cell) } } @else { td { (cell) } }
                }
            } } }
        } }
    }
}

/// Our mean and its band, over the paper's value.
pub fn compared(ours: Option<Band>, paper: Option<f64>, decimals: usize) -> Markup {
    let show = |value| number(value, decimals);
    html! {
        @if let Some(band) = ours {
            span.ours { (show(band.mean)) }
            @if band.low < band.high {
                " " span.band { "[" (show(band.low)) ", " (show(band.high)) "]" }
            }
        } @else {
            span.band title="not measured" { "–" }
        }
        @if let Some(value) = paper { span.paper { "paper " (as_printed(value, decimals)) } }
    }
}

/// The papers print a fourth decimal only now and then, so it is shown unless it is zero.
fn as_printed(value: f64, decimals: usize) -> String {
    match number(value, 4) {
        _ if decimals < 3 => number(value, decimals),
        four => four.strip_suffix('0').unwrap_or(&four).to_owned(),
    }
}

/// A heat map's cell, from plain at `level` 0 to the deepest shade at 1.
pub fn shaded(cell: Markup, level: f64) -> Markup {
    let style = format!("background: rgba(0, 114, 178, {:.2})", 0.45 * level.clamp(0.0, 1.0));
    html! { div.shaded style=(style) { (cell) } }
}

pub fn figure(svg: &str, caption: &str) -> Markup {
    html! { figure { (PreEscaped(svg)) figcaption { (caption) } } }
}

/// With commas between thousands, and no minus sign on zero.
pub fn number(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let is_negative = value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit));
    let whole = indicatif::HumanCount(whole.parse().unwrap_or_default());
    format!("{}{whole}{fraction}", if is_negative { "−" } else { "" })
}
