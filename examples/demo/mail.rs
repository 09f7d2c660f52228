//! A small firm's generated mail: conversations, notices, strangers and phishing.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const SITE: &str = "example.org";
const DESKS: [&str; 8] =
    ["finance", "sales", "office", "support", "orders", "jobs", "press", "legal"];
const PLACES: [&str; 10] =
    ["oak", "elm", "ash", "fern", "moor", "brook", "stone", "heath", "lark", "reed"];
const TRADES: [&str; 8] =
    ["freight", "foods", "print", "timber", "travel", "tools", "energy", "labs"];
const TOPICS: [&str; 10] = [
    "spring catalogue",
    "delivery schedule",
    "price list",
    "workshop",
    "quarterly figures",
    "site visit",
    "sample order",
    "opening hours",
    "floor plan",
    "training day",
];
const WORDS: &str = "agenda minutes budget draft figures seminar lunch garden schedule sketch survey \
    slides notes library kitchen ladder paint timber weather holiday concert printer corridor recipe \
    harvest museum poster meeting tuesday thursday morning outline summary diagram estimate committee";

/// The sender's name, the subject and the request.
const LURES: [[&str; 3]; 5] = [
    [
        "P\u{430}yPal Service",
        "Your account has been limited",
        "Verify your account within 24 hours or it will be suspended.",
    ],
    [
        "Microsoft 365",
        "Your password expires today",
        "Sign in now to keep your current password and avoid losing access.",
    ],
    [
        "DHL Express",
        "Your parcel is on hold",
        "Confirm your address and pay the customs fee, or the parcel goes back.",
    ],
    [
        "DocuSign",
        "Please sign: remittance advice",
        "A document is waiting. Sign in with your email password to view it.",
    ],
    [
        "Mail administrator",
        "Mailbox almost full",
        "Validate your mailbox immediately, or incoming messages will be deleted.",
    ],
];

pub struct Letter {
    pub from: String,
    pub to: String,
    pub raw: String,
    pub is_proven: bool,
    pub is_phishing: bool,
}

pub struct Writer {
    pub random: ChaCha8Rng,
}

impl Writer {
    pub fn new() -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(1) }
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        *all.choose(&mut self.random).expect("no list is empty")
    }

    fn desk(&mut self) -> String {
        format!("{}@{SITE}", self.pick(&DESKS))
    }

    fn prose(&mut self) -> String {
        let words: Vec<_> = WORDS.split_whitespace().collect();
        (0..40).map(|_| self.pick(&words)).collect::<Vec<_>>().join(" ")
    }

    /// One of the first `firms` of eighty, after the first `skipped`.
    fn firm(&mut self, skipped: usize, firms: usize) -> String {
        let number = skipped + self.random.random_range(0..firms);
        format!("{}-{}.example", PLACES[number % PLACES.len()], TRADES[number / PLACES.len()])
    }

    fn letter(
        &mut self,
        [name, from, to, subject]: [&str; 4],
        headers: &str,
        html: &str,
    ) -> Letter {
        let id = format!("<{:x}.{from}>", self.random.random::<u64>());
        let raw = format!(
            "Message-ID: {id}\nFrom: {name} <{from}>\nTo: {to}\nSubject: {subject}\n{headers}\
             Content-Type: text/html; charset=utf-8\n\n{html}\n"
        );
        Letter {
            from: from.to_owned(),
            to: to.to_owned(),
            raw,
            is_proven: true,
            is_phishing: false,
        }
    }

    /// A question of the site's, and its answer.
    pub fn conversation(&mut self) -> [Letter; 2] {
        let (desk, partner) = (self.desk(), format!("office@{}", self.firm(0, 30)));
        let (subject, [question, answer]) =
            (format!("The {}", self.pick(&TOPICS)), [self.prose(), self.prose()]);
        let ours = self.letter(["", &desk, &partner, &subject], "", &format!("<p>{question}</p>"));
        let thread =
            ours.raw.lines().next().unwrap_or_default().replace("Message-ID", "In-Reply-To") + "\n";
        let html = format!("<p>I think we talked about this. My notes: {answer}</p>");
        [ours, self.letter(["", &partner, &desk, &format!("Re: {subject}")], &thread, &html)]
    }

    /// From a regular sender. Some of them have lately moved to a mailing service that reads like a lure.
    pub fn notice(&mut self, is_lately: bool) -> Letter {
        let (firm, desk, topic, text) =
            (self.firm(30, 50), self.desk(), self.pick(&TOPICS), self.prose());
        let has_moved =
            is_lately && firm.ends_with("tools.example") || self.random.random_bool(0.004);
        let end = match has_moved {
            true => format!(
                "<p>Your account needs attention. Sign in to verify your details, or your access will be suspended.</p>\
                 <a href=\"https://click.relay{}.example/login\">Verify your account</a>",
                self.random.random::<u8>()
            ),
            false => format!("<a href=\"https://www.{firm}/news\">Read more</a>"),
        };
        self.letter(
            ["News", &format!("news@{firm}"), &desk, &format!("This week: the {topic}")],
            "",
            &format!("<p>{text}</p>{end}"),
        )
    }

    pub fn stranger(&mut self) -> Letter {
        let from = format!("hello@{}{}.example", self.pick(&TRADES), self.random.random::<u16>());
        let (desk, subject, text) =
            (self.desk(), format!("A question about your {}", self.pick(&TOPICS)), self.prose());
        self.letter(
            ["", &from, &desk, &subject],
            "",
            &format!("<p>Hello, I was wondering about this: {text}</p>"),
        )
    }

    pub fn lure(&mut self, copies: usize) -> Vec<Letter> {
        let ([name, subject, request], number) = (self.pick(&LURES), self.random.random::<u16>());
        let html = format!(
            "<p>Dear customer, {request}</p><p>{}</p><a href=\"https://secure-login{number}.example/signin\">Sign in</a>",
            self.prose()
        );
        self.copies(copies, [name, &format!("alerts@notice{number}.example"), subject], &html)
    }

    /// A mild one, which gets through.
    pub fn quiet_lure(&mut self, copies: usize) -> Vec<Letter> {
        let html = "<p>Hello, I put the notes from the meeting on Thursday in the usual folder, with the new seating plan. \
            Have a look when you get a moment.</p><a href=\"https://files.team-notes.example/plan\">Seating plan</a>";
        self.copies(
            copies,
            ["Facilities", "facilities@team-notes.example", "New seating plan"],
            html,
        )
    }

    fn copies(
        &mut self,
        copies: usize,
        [name, from, subject]: [&str; 3],
        html: &str,
    ) -> Vec<Letter> {
        let copy = |_| {
            let desk = self.desk();
            Letter {
                is_proven: false,
                is_phishing: true,
                ..self.letter([name, from, &desk, subject], "", html)
            }
        };
        (0..copies).map(copy).collect()
    }
}
