//! What is known of a message besides its bytes.

use std::net::IpAddr;

use crate::mail::Authentication;
use crate::policy::Conditions;

/// How a message arrived. Mail from a file has the default.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub queue_id: String,
    pub client: Option<IpAddr>,
    /// The envelope's sender; empty for a bounce.
    pub sender: String,
    pub recipients: Vec<String>,
    /// Whether the envelope has more than those.
    pub has_more_recipients: bool,
    /// Only outgoing mail has one: the login, or else the envelope's sender.
    pub account: Option<String>,
    /// Without one, the message is taken for stored mail, and its record has what that gives.
    pub authentication: Option<Authentication>,
    pub conditions: Conditions,
}
