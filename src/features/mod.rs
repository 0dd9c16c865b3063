//! Turns text and commits into vectors and measurements.

pub mod clock;
pub mod message;
pub mod ngram;
pub mod passages;
pub mod spots;
pub mod text;
pub mod traits;
pub mod views;
pub mod written;
