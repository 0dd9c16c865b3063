//! Turns text into vectors.

pub mod ngram;
