//! `phishd console`: prints a link that signs in to the web console, or lists or ends sign-ins.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use nix::unistd::{User, getuid};
use serde_json::json;

use super::listing::Output;
use crate::clock::now;
use crate::policy::Who;
use crate::postmaster::sign_ins::{self, LINK_MINUTES};
use crate::postmaster::{moment, words};
use crate::store::{Blocking, SignIn};

#[derive(clap::Args)]
pub struct Args {
    /// Who it is for, as the log will name them [default: your account]
    #[arg(long)]
    name: Option<String>,
    /// Let it look, and change nothing
    #[arg(long)]
    read_only: bool,
    /// Let it see only the mail that came in for this recipient domain
    #[arg(long)]
    domain: Option<Who>,
    /// When the sign-in ends: 2h, 7d, or a date such as 2027-02-01
    #[arg(long, value_name = "WHEN", default_value = "12h", value_parser = moment::future)]
    expires: i64,
    /// List the sign-ins instead
    #[arg(long, conflicts_with_all = ["name", "read_only", "domain", "expires", "revoke"])]
    list: bool,
    /// End the sign-ins with this name or number instead
    #[arg(long, value_name = "WHO", conflicts_with_all = ["name", "read_only", "domain", "expires"])]
    revoke: Option<String>,
    #[command(flatten)]
    output: Output,
}

/// Under sudo, that of the person who ran it.
fn account() -> String {
    let own = || User::from_uid(getuid()).ok().flatten().map(|user| user.name);
    std::env::var("SUDO_USER").ok().or_else(own).unwrap_or_else(|| getuid().to_string())
}

pub fn run(
    Args { name, read_only, domain, expires, list, revoke, output }: Args,
) -> Result<ExitCode> {
    let (settings, mut out) = (output.common.settings()?, output.open());
    let you = SignIn {
        number: 0,
        name: account(),
        read_only: false,
        domain: None,
        opened: false,
        expires,
    };
    if list {
        let all = Blocking::reading(&settings)?.run(async |store| store.sign_ins(now()).await)?;
        for (own, _) in &all {
            out.item(own, [format!("{:>4}  {}", own.number, words::sign_in(own))])?;
        }
        if all.is_empty() {
            out.say("Nobody is signed in.")?;
        }
    } else if let Some(who) = revoke {
        let is_gone =
            |own: &SignIn| own.name.eq_ignore_ascii_case(&who) || own.number.to_string() == who;
        let mut store = Blocking::writing(&settings)?;
        let gone = store.run(async |store| sign_ins::revoke(store, is_gone).await)?;
        ensure!(!gone.is_empty(), "no sign-in is called {who:?}; phishd console --list names them");
        for own in &gone {
            let what = format!("Ended the sign-in of {}", own.name);
            store
                .run(async |store| sign_ins::log(store, &you, what.clone(), String::new()).await)?;
            out.item(own, [format!("{what}.")])?;
        }
    } else {
        let home = sign_ins::home(&settings)?;
        let new = SignIn { name: name.unwrap_or_else(account), read_only, domain, ..you.clone() };
        let (number, link) = Blocking::writing(&settings)?.run(async |store| {
            let invited = sign_ins::invite(store, &new, &home).await?;
            sign_ins::log(
                store,
                &you,
                format!("Made a link for {}", words::sign_in(&new)),
                String::new(),
            )
            .await?;
            Ok(invited)
        })?;
        out.item(
            &json!({ "number": number, "link": link.as_str(), "expires": expires }),
            [link.to_string()],
        )?;
        eprintln!(
            "It works once, within {LINK_MINUTES} minutes, and signs in {}.",
            words::sign_in(&new)
        );
    }
    out.end(true)
}
