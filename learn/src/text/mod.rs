//! Text to TF-IDF, giving the numbers of scikit-learn's `TfidfVectorizer`.
//!
//! [`Documents`] tokenises a corpus once, after which a [`Vectorizer`] is cheap to fit on any of
//! its rows. A [`Tfidf`] is a fitted vocabulary that stands alone and can be stored.

mod analyzer;
mod documents;
mod tfidf;

pub use analyzer::Analyzer;
pub use documents::Documents;
pub use tfidf::{Tfidf, Vectorizer};
