//! DeLong's test.
