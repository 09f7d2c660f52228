//! The false-alarm monitor.
