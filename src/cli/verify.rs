//! `--verify`, without which a command looks nothing up.

use anyhow::Result;
use itertools::Itertools;

use crate::senders::{Offline, Pulse};
use crate::settings::Settings;

#[derive(clap::Args, Clone, Copy)]
pub struct Verify {
    /// Check DKIM and DMARC, with look-ups in the DNS
    #[arg(long)]
    pub verify: bool,
}

impl Verify {
    pub fn start(&self, settings: &Settings) -> Result<Option<Offline>> {
        let offline = self.verify.then(|| Offline::new(&settings.auth)).transpose()?;
        if let Some(down) = offline.as_ref().filter(|offline| offline.pulse() == Pulse::Down) {
            let servers = down.servers().iter().join(", ");
            eprintln!("phishd: no name server answers at {servers}, so results are unknown");
        }
        Ok(offline)
    }
}
