//! From a message to a verdict.
