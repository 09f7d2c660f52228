//! The fourteen-model comparison.
