//! Verification for commands. Stored mail has no client's address, so only DKIM can vouch for it.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::{self, Runtime};

use super::authenticator::Authenticator;
use super::claims::Claims;
use super::inquiry::Inquiry;
use super::probe::Pulse;
use crate::mail::decode::as_sent;
use crate::mail::{Authentication, MAX_MESSAGE_BYTES};
use crate::settings::AuthSettings;

pub struct Offline {
    authenticator: Arc<Authenticator>,
    runtime: Runtime,
}

impl Offline {
    /// It verifies whatever `verify` says, since a command was asked to.
    pub fn new(settings: &AuthSettings) -> Result<Self> {
        let settings = AuthSettings { verify: true, ..settings.clone() };
        let authenticator = Arc::new(Authenticator::new(&settings)?);
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let watched = Arc::clone(&authenticator);
        runtime.spawn(async move { watched.watch().await });
        Ok(Self { authenticator, runtime })
    }

    pub fn servers(&self) -> Vec<SocketAddr> {
        self.authenticator.servers()
    }

    pub fn pulse(&self) -> Pulse {
        self.runtime.block_on(self.authenticator.pulse())
    }

    pub fn verify(&self, stored: &[u8]) -> Authentication {
        let raw = as_sent(stored);
        let mut inquiry = Inquiry::default();
        inquiry.claims = Some(Arc::new(Claims::of(&raw)));
        let findings = self.runtime.block_on(async {
            self.authenticator.advance(&mut inquiry, None);
            self.authenticator.conclude(inquiry).await
        });
        findings.authentication((stored.len() <= MAX_MESSAGE_BYTES).then_some(&raw))
    }
}
