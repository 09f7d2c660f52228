//! What is known of a message's sender besides the message.

use super::acquaintance::{Acquaintance, Traits};
use crate::mail::{Authentication, Link};

static UNCHECKED: Authentication = Authentication::UNCHECKED;

/// The default knows nothing, and is what a message that is passed on gets.
#[derive(Clone, Copy)]
pub struct Background<'a> {
    pub authentication: &'a Authentication,
    /// Asks the site's memory.
    pub recall: Option<&'a dyn Fn(&Traits) -> Acquaintance>,
    /// Picks the links that are judged as if they were not there.
    pub is_silenced: Option<&'a dyn Fn(&Link) -> bool>,
}

impl Default for Background<'_> {
    fn default() -> Self {
        Self::of(&UNCHECKED)
    }
}

impl<'a> Background<'a> {
    pub fn of(authentication: &'a Authentication) -> Self {
        Self { authentication, recall: None, is_silenced: None }
    }
}
