//! A period's report.

use anyhow::Result;
use maud::html;

use crate::postmaster::moment;
use crate::postmaster::report::{self, Report};
use crate::store::Blocking;
use crate::web::console::parts::{as_of, input};
use crate::web::console::visit::{Reply, Visit, page};

pub fn show(visit: &mut Visit<'_>) -> Result<Reply> {
    let month = visit.parsed("month", moment::month)?;
    let ready = visit.slowly(format!("report {month:?}"), move |setup| {
        let (since, until) = report::period(month, None, None)?;
        Blocking::reading(&setup.settings)?.run(async |store| Report::of(store, since, until).await)
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Report")) };
    page(
        format!("Report, {}", ready.value.period()),
        html! {
            form.buttons action="report" { (input("Month", "month", visit.field("month"), "such as 2027-01")) button { "Show" } }
            div.card { (ready.value.sections()) }
            p.note { code { "phishd report" } " writes the same as one file." }
            (as_of(&ready))
        },
    )
}
