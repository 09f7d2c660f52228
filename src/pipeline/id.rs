//! The id in `X-Phishd-Report`, by which a report finds its message.
//!
//! An id holds its time and verdict and is signed by the daemon that issued it, so a message can be
//! reported without a row in the store, as when the store was down. Ids
//! sort in order of arrival.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Error, Result};
use data_encoding::BASE32_DNSSEC;
use serde::{Deserialize, Serialize};

use crate::mail::Headers;

/// Time (4 bytes), issuer (5), serial number (4), verdict (1), then the signature.
const SIGNED: usize = 14;
const LENGTH: usize = 20;
const SERIAL_BITS: u32 = 31;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct RecordId([u8; LENGTH]);

impl RecordId {
    /// The id in a delivered message's topmost report header, or the id that `input` spells.
    pub fn find(input: &[u8]) -> Option<Self> {
        let spelled = str::from_utf8(input.trim_ascii()).ok().and_then(|text| text.parse().ok());
        spelled.or_else(|| Self::in_headers(&Headers::parse(input)))
    }

    pub fn in_headers(headers: &Headers) -> Option<Self> {
        let report = headers.first("X-Phishd-Report")?;
        report.split(';').find_map(|field| field.trim().strip_prefix("id=")?.parse().ok())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self(bytes.try_into().context("the store holds a malformed id")?))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.into()
    }

    /// A bound that sorts before every id of that second.
    pub fn first_at(at: i64) -> Self {
        let mut id = [0; LENGTH];
        id[..4].copy_from_slice(&(at.clamp(0, u32::MAX.into()) as u32).to_be_bytes());
        Self(id)
    }

    /// When the message was scored, in seconds since the epoch.
    pub fn at(&self) -> i64 {
        big_endian(&self.0[..4])
    }

    pub fn issuer(&self) -> i64 {
        big_endian(&self.0[4..9])
    }

    /// A shorter name, which sorts by time too. Hosts count from random starts, so two ids share one
    /// about once in two billion messages that arrive in the same second.
    pub fn number(&self) -> i64 {
        let serial = (self.issuer() + big_endian(&self.0[9..13])) % (1 << SERIAL_BITS);
        self.at() << SERIAL_BITS | serial
    }

    /// The lowest number of the same second as `number`.
    pub fn start_of_second(number: i64) -> i64 {
        number >> SERIAL_BITS << SERIAL_BITS
    }

    pub fn flagged(&self) -> bool {
        self.0[SIGNED - 1] == 1
    }

    /// A number from 0 to 1 that nobody can foresee, and that says nothing of the message.
    pub fn lot(&self) -> f64 {
        big_endian(&self.0[LENGTH - 4..]) as f64 / (1_u64 << 32) as f64
    }

    pub fn is_signed_with(&self, secret: &[u8; 32]) -> bool {
        *self == self.signed(secret)
    }

    fn signed(mut self, secret: &[u8; 32]) -> Self {
        let signature = blake3::keyed_hash(secret, &self.0[..SIGNED]);
        self.0[SIGNED..].copy_from_slice(&signature.as_bytes()[..LENGTH - SIGNED]);
        self
    }
}

fn big_endian(bytes: &[u8]) -> i64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}

impl fmt::Display for RecordId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        BASE32_DNSSEC.encode_write(&self.0, formatter)
    }
}

impl FromStr for RecordId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = BASE32_DNSSEC.decode(text.as_bytes()).ok().and_then(|id| id.try_into().ok());
        bytes.map(Self).context("an id is the 32 letters and digits after id= in X-Phishd-Report")
    }
}

impl From<RecordId> for String {
    fn from(id: RecordId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for RecordId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The source of ids for one daemon while it runs one model with one set of site settings.
pub struct Issuer {
    pub number: i64,
    pub secret: [u8; 32],
    pub fingerprint: i64,
    serial: AtomicU32,
}

impl Issuer {
    pub fn new(fingerprint: i64) -> Self {
        let number = rand::random_range(0..1 << 40);
        Self { number, secret: rand::random(), fingerprint, serial: AtomicU32::new(0) }
    }

    pub fn issue(&self, at: i64, flagged: bool) -> RecordId {
        let RecordId(mut id) = RecordId::first_at(at);
        id[4..9].copy_from_slice(&self.number.to_be_bytes()[3..]);
        id[9..13].copy_from_slice(&self.serial.fetch_add(1, Ordering::Relaxed).to_be_bytes());
        id[SIGNED - 1] = flagged.into();
        RecordId(id).signed(&self.secret)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_as_typed_or_in_the_topmost_report_header() {
        let issuer = Issuer::new(7);
        let (id, older) = (issuer.issue(1_800_000_000, true), issuer.issue(5, false));
        assert_eq!((id.at(), id.issuer(), id.flagged()), (1_800_000_000, issuer.number, true));
        assert_eq!(RecordId::find(format!(" {id}\r\n").to_uppercase().as_bytes()), Some(id));
        let delivered = format!(
            "x-phishd-report: id={id};\r\n\tscore=0.9\r\nX-Phishd-Report: id={older}\r\n\r\nHello"
        );
        assert_eq!(RecordId::find(delivered.as_bytes()), Some(id));
        let quoted = format!("Subject: Fwd\n\nX-Phishd-Report: id={id}\n");
        assert_eq!(RecordId::find(quoted.as_bytes()), None);
    }

    #[test]
    fn changing_any_bit_breaks_the_signature() {
        let issuer = Issuer::new(7);
        let id = issuer.issue(1_800_000_000, false);
        assert!(id.is_signed_with(&issuer.secret));
        for bit in 0..LENGTH * 8 {
            let mut forged = id;
            forged.0[bit / 8] ^= 1 << (bit % 8);
            assert!(!forged.is_signed_with(&issuer.secret));
        }
    }

    #[test]
    fn ids_of_one_second_sort_by_arrival_and_not_by_verdict() {
        let issuer = Issuer::new(7);
        assert!((0..600).map(|serial| issuer.issue(9, serial % 3 == 0)).is_sorted());
    }
}
