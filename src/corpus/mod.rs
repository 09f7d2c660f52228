//! Mail from disk.
