//! Other scripts, invisible characters and hidden text.

use itertools::Itertools;

use super::compose::{anchor, mail};
use super::scan::scan;
use super::stock::*;
use crate::support::Mail;

const FILLER: &str = "I think the minutes of the garden committee look good, thanks for the draft. \
    We can talk about the seminar over lunch on Thursday, and I'll bring the slides. ";

fn letters(subjects_and_texts: &[(&'static str, &str)]) -> Vec<(&'static str, Mail)> {
    let letter = |subject, text| mail("Office <office@example.com>", subject).body(text);
    subjects_and_texts.iter().map(|&(subject, text)| (subject, letter(subject, text))).collect()
}

/// The bank's lure with `disguise` applied to each longer word of its text.
fn disguised(disguise: impl Fn(&str) -> String) -> Mail {
    let apply = |text: &str| {
        let is_long = |word: &str| word.len() > 4 && word.chars().all(char::is_alphabetic);
        text.split(' ')
            .map(|word| if is_long(word) { disguise(word) } else { word.into() })
            .join(" ")
    };
    bank_lure("").html(&apply(&bank_html("LINK")).replace("LINK", &anchor(TRAP, "Continue")))
}

fn split_by(separator: &str) -> Mail {
    disguised(|word| format!("{}{separator}{}", &word[..3], &word[3..]))
}

#[test]
fn mail_in_other_languages_mixes_no_scripts() {
    let mut forms = letters(&[
        (
            "Příští schůzka",
            "Dobrý den, příští schůzka se přesouvá na čtvrtek. Děkuji, že přinesete účetní přehled.",
        ),
        (
            "Środowe zajęcia",
            "Cześć, środowe zajęcia zaczną się później. Proszę, weź ze sobą książkę.",
        ),
        ("Toplantı", "Merhaba, İstanbul'daki toplantı çarşamba gününe alındı. Görüşmek üzere."),
        ("Lịch họp", "Chào anh, cuộc họp tuần tới được chuyển sang thứ Năm. Cảm ơn anh rất nhiều."),
        ("Grüße", "Hallo, das Café in der Hauptstraße öffnet später. Schöne Grüße und bis morgen!"),
        ("Отчёт", "Привет! Я сохранил PDF-файл на сервере с Linux, посмотри его завтра. Спасибо."),
        ("Συνάντηση", "Καλημέρα, η συνάντηση για το νέο server μεταφέρεται την Πέμπτη. Ευχαριστώ."),
        ("会議の件", "お疲れ様です。来週のWeb会議は木曜日になりました。PDFの資料は明日送ります。"),
        (
            "Units",
            "Hi, the film is 5 μm thick and the resistor is 10 kΩ, so ΔT stays small. Cheers",
        ),
    ]);
    let decomposed =
        "Dobry\u{301} den, pr\u{30c}i\u{301}s\u{30c}ti\u{301} schu\u{30a}zka bude zi\u{301}tra.";
    forms.extend(letters(&[("Decomposed accents", decomposed)]));
    scan(forms)
        .are_clean()
        .never_raise("LOOK_ALIKE_LETTERS")
        .never_raise("INVISIBLE_CHARACTERS")
        .never_raise("DISGUISED_HEADER");
}

#[test]
fn look_alike_letters_inside_words_are_seen_through() {
    let swapped = |pairs: [(char, &'static str); 2]| {
        disguised(move |word| {
            pairs.iter().fold(word.into(), |word, (from, to)| word.replace(*from, to))
        })
    };
    scan([
        ("Cyrillic", swapped([('a', "а"), ('e', "е")])),
        ("Greek", swapped([('o', "ο"), ('v', "ν")])),
        ("Armenian", swapped([('n', "ո"), ('u', "ս")])),
    ])
    .are_phish()
    .raise("LOOK_ALIKE_LETTERS");
}

#[test]
fn invisible_characters_inside_words_are_seen_through() {
    let separators = [
        "\u{200b}",
        "\u{200c}",
        "\u{200d}",
        "\u{2060}",
        "\u{feff}",
        "\u{e0041}",
        "&#8203;",
        "&zwnj;",
    ];
    scan(separators.map(|separator| (separator.escape_default(), split_by(separator))))
        .are_phish()
        .raise("INVISIBLE_CHARACTERS");
}

#[test]
fn joiners_are_normal_in_emoji_persian_and_hindi() {
    scan(letters(&[
        ("Picnic 👨‍👩‍👧‍👦", "Hi all, the picnic is on Sunday 👩‍🍳 and everyone is welcome 🏳️‍🌈. See you there!"),
        ("جلسه", "سلام، جلسه\u{200c}ی هفته\u{200c}ی بعد پنج\u{200c}شنبه برگزار می\u{200c}شود. کتاب\u{200c}ها را می\u{200c}آورم."),
        ("बैठक", "नमस्ते, अगली बैठक गुरुवार को कक्\u{200d}षा में होगी। धन्\u{200d}यवाद।"),
    ]))
    .are_clean().never_raise("INVISIBLE_CHARACTERS").never_raise("DISGUISED_HEADER");
}

#[test]
fn hidden_filler_does_not_dilute_a_lure() {
    let styles = [
        "display:none",
        "font-size:0",
        "font-size:1px",
        "color:#fff;background:#ffffff",
        "visibility:hidden",
        "opacity:0",
        "max-height:0;overflow:hidden",
    ];
    let lure = bank_html(&anchor(TRAP, "Continue"));
    let filler = FILLER.repeat(30);
    let inline =
        styles.map(|style| (style, format!("<div style=\"{style}\">{filler}</div>{lure}")));
    let by_class = format!("<style>.x {{ display: none }}</style><p class=x>{filler}</p>{lure}");
    let forms = inline.into_iter().chain([("style sheet", by_class)]);
    scan(forms.map(|(name, html)| (name, bank_lure("").html(&html))))
        .are_phish()
        .raise("HIDDEN_FILLER");
}

#[test]
fn hidden_text_that_splits_words_is_seen_through() {
    let splinters = [
        "<span style=\"font-size:0\">kq7</span>",
        "<span style=\"display:none\">garden</span>",
        "<i hidden>zx</i>",
    ];
    scan(splinters.map(|splinter| (splinter, split_by(splinter)))).are_phish().raise("SPLIT_WORDS");
}

#[test]
fn preview_lines_and_spacers_are_not_evidence() {
    let body = newsletter_html("our journal", str::to_owned);
    let preview = |padding: &str| {
        format!(
            "<div style=\"display:none;font-size:1px;color:#ffffff;max-height:0;opacity:0\">\
             Twelve novels and a lighthouse{}</div>{body}",
            padding.repeat(90)
        )
    };
    let forms = [
        ("preview line", preview("")),
        ("preview padded with joiners", preview("&zwnj;&nbsp;")),
        ("preview padded with marks", preview("&#847; &shy;")),
        ("spacer", format!("<div style=\"font-size:0;line-height:0\">&nbsp;</div>{body}")),
        (
            "columns in a cell of no size",
            format!(
                "<table><tr><td style=\"font-size:0px\"><div style=\"font-size:14px\">{body}</div>\
                 </td></tr></table>"
            ),
        ),
        ("light on dark", format!("<div style=\"background:#123;color:#fff\">{body}</div>")),
        ("copy for phones", format!("{body}<div style=\"display:none\">{body}</div>")),
    ];
    scan(forms.map(|(name, html)| (name, plain_newsletter().html(&html))))
        .are_clean()
        .never_raise("HIDDEN_FILLER")
        .never_raise("SPLIT_WORDS")
        .never_raise("INVISIBLE_CHARACTERS")
        .never_raise("LITTLE_TEXT");
}
