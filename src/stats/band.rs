//! Across-seed bands.
