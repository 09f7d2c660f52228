//! Sparse features and learners.
