//! ROC curves.
