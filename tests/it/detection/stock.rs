//! Everyday messages, honest and not, that the tests vary in one respect at a time.

use super::compose::{anchor, mail};
use crate::support::Mail;

/// Where the phishing leads.
pub const TRAP_HOST: &str = "secure-signin.example";
pub const TRAP: &str = "https://secure-signin.example/session/index.php";
pub const STRANGER: &str = "notice@account-review.example";

/// Where the honest shop's mail leads.
pub const SHOP: &str = "https://www.example.com/journal/winter";

pub const BANK_SUBJECT: &str = "Your account has been restricted";

/// The HTML of a forged bank notice around one link.
pub fn bank_html(link: &str) -> String {
    format!(
        "<p>Dear Customer,</p>\n\
         <p>We noticed unusual activity on your Wells Fargo account and have restricted online \
         access for your protection.</p>\n\
         <p>Please verify your identity within 24 hours, or your account will be suspended.</p>\n\
         <p>{link}</p>\n<p>Thank you for banking with us.</p>"
    )
}

pub fn bank_lure(link: &str) -> Mail {
    mail(&format!("Wells Fargo Online <{STRANGER}>"), BANK_SUBJECT).html(&bank_html(link))
}

pub fn bank_lure_to(url: &str) -> Mail {
    bank_lure(&anchor(url, "Verify your account"))
}

/// A lure that names no brand.
pub fn mailbox_lure(from: &str, url: &str) -> Mail {
    mail(from, "Password expiry notice").html(&format!(
        "<p>The password for office@example.org expires today.</p>\n\
         <p>You can keep your current password by confirming it below. Accounts that are not \
         confirmed will be unable to send or receive messages.</p>\n<p>{}</p>",
        anchor(url, "Keep my password")
    ))
}

/// The HTML of a shop's newsletter, whose every link goes through `route`.
pub fn newsletter_html(link_text: &str, route: impl Fn(&str) -> String) -> String {
    format!(
        "<h1>Winter at the bookshop</h1>\n\
         <p>Our booksellers have picked their twelve favourite novels of the year, and the reading \
         group returns on the second Tuesday of January with a book about lighthouses.</p>\n\
         <p>The whole list, with a few words on each title, is at {}.</p>\n\
         <p>We are open late on Thursdays until the end of the month, and the {} has the dates of \
         the children's story mornings.</p>\n\
         <p>You are receiving this because you signed up in the shop. {}</p>",
        anchor(&route(SHOP), link_text),
        anchor(&route("https://www.example.com/events"), "events page"),
        anchor(&route("https://www.example.com/newsletter/leave"), "Unsubscribe"),
    )
}

pub fn newsletter(link_text: &str, route: impl Fn(&str) -> String) -> Mail {
    mail("The Corner Bookshop <news@example.com>", "Our twelve books of the year")
        .html(&newsletter_html(link_text, route))
}

pub fn plain_newsletter() -> Mail {
    newsletter("our journal", str::to_owned)
}

/// A real password reset, which reads much like a forged one.
pub fn password_reset(route: impl Fn(&str) -> String) -> Mail {
    mail("The Corner Bookshop <accounts@example.com>", "Reset your password").html(&format!(
        "<p>Hello,</p>\n<p>We received a request to reset the password of your account.</p>\n\
         <p>{}</p>\n<p>The link expires in one hour. If you did not request this, you can ignore \
         this email.</p>",
        anchor(&route("https://www.example.com/account/reset?token=8c1f0b"), "Choose a password")
    ))
}

pub const NOTE: &str = "Hi,\n\nI tried the new build last night and the import works for me now. \
    I think the slow start\ncomes from the cache, but I'm not sure. Shall we look at it on Thursday?\n\nCheers";

/// A few lines from one person to another.
pub fn note(from: &str) -> Mail {
    mail(from, "Re: slow start after the upgrade").body(NOTE)
}
