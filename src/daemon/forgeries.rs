//! Incoming copies of our headers, and the edits that get rid of them.
//!
//! Postfix reads through a message's headers once for each deletion, so a stranger who sent
//! thousands of copies could tie it up for hours. Past a bound on that work the message is a flood:
//! the rest of the copies stay, and our own headers go above them.

use super::report;
use crate::milter::{Mail, Reply};

/// Copies of each name that are deleted.
const MAX_DELETIONS: u32 = 100;
/// Deletions times headers, which lowers that number for a message padded with other headers.
const MAX_WORK: u32 = 5_000_000;
const MIN_DELETIONS: u32 = 4;

#[derive(Default)]
pub struct Forgeries {
    copies: Vec<(&'static str, u32)>,
    /// How many of each name may be deleted.
    allowed: u32,
}

impl Forgeries {
    pub fn of(mail: &Mail) -> Self {
        Self {
            copies: mail.watched.clone(),
            allowed: (MAX_WORK / mail.headers.max(1)).clamp(MIN_DELETIONS, MAX_DELETIONS),
        }
    }

    pub fn count(&self) -> u64 {
        self.copies.iter().map(|&(_, count)| u64::from(count)).sum()
    }

    pub fn is_flood(&self) -> bool {
        self.copies.iter().any(|&(_, count)| count > self.allowed)
    }

    /// The deletions, highest index first, and then `replies`.
    pub fn before(&self, replies: Vec<Reply>) -> Vec<Reply> {
        let deletions = self.copies.iter().flat_map(|&(name, count)| {
            (1..=count.min(self.allowed))
                .rev()
                .map(move |index| Reply::DeleteHeader { name, index })
        });
        let replies = replies.into_iter().map(|reply| match reply {
            Reply::AddHeader { name, value }
                if self.is_flood() && report::NAMES.contains(&name) =>
            {
                Reply::PrependHeader { name, value }
            }
            reply => reply,
        });
        deletions.chain(replies).collect()
    }
}
