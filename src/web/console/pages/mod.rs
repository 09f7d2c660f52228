//! The console's routes. A GET changes nothing.

mod held;
mod log;
mod message;
mod messages;
mod models;
mod overview;
mod report;
mod review;
mod rules;
mod waves;

use anyhow::Result;

use super::visit::Need::{self, Act, ActOnSite, Read, ReadSite};
use super::visit::{Reply, Visit};

type Answer = fn(&mut Visit<'_>) -> Result<Reply>;

pub struct Route {
    pub path: &'static str,
    pub is_post: bool,
    pub need: Need,
    pub(super) answer: Answer,
    /// The slow results that it changes.
    pub(super) outdates: &'static [&'static str],
}

const fn get(path: &'static str, need: Need, answer: Answer) -> Route {
    Route { path, is_post: false, need, answer, outdates: &[] }
}

const fn post(
    path: &'static str,
    need: Need,
    answer: Answer,
    outdates: &'static [&'static str],
) -> Route {
    Route { path, is_post: true, need, answer, outdates }
}

const MODELS: &[&str] = &["models", "remedy", "compare", "review"];
const LABELS: &[&str] = &["models", "remedy", "compare", "review", "wave"];

pub const ROUTES: &[Route] = &[
    get("overview", Read, overview::show),
    get("messages", Read, messages::search),
    get("message", Read, message::show),
    post("label", ActOnSite, message::label, LABELS),
    get("review", ReadSite, review::show),
    post("review", ActOnSite, review::answer, MODELS),
    get("waves", Read, waves::list),
    get("wave", Read, waves::show),
    post("retract", ActOnSite, waves::retract, &["wave "]),
    get("held", Read, held::list),
    post("release", Act, held::release, &["held"]),
    post("discard", Act, held::discard, &["held"]),
    get("rules", Read, rules::list),
    get("rule", Read, rules::preview),
    post("add-rule", Act, rules::add, &["remedy"]),
    post("remove-rule", Act, rules::remove, &["remedy", "waves reported"]),
    get("models", ReadSite, models::list),
    get("remedy", ReadSite, models::remedy),
    get("compare", ReadSite, models::compare),
    post("prepare", ActOnSite, models::prepare, MODELS),
    post("end-trial", ActOnSite, models::end_trial, MODELS),
    post("install", ActOnSite, models::install, MODELS),
    post("rollback", ActOnSite, models::roll_back, MODELS),
    get("report", ReadSite, report::show),
    get("log", Read, log::list),
    post("undo", Act, log::undo, LABELS),
    post("revoke", ActOnSite, log::revoke, &[]),
    post("sign-out", Read, log::sign_out, &[]),
];
