//! Turns text and commits into vectors and measurements.

pub mod mannerisms;
pub mod message;
pub mod novelty;
pub mod passages;
pub mod spots;
pub mod text;
pub mod traits;
pub mod views;
pub mod written;
