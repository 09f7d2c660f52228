//! Confidence intervals for rates.
