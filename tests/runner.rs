//! The one integration test binary.

mod audit;
pub mod common;
mod corpus;
mod fixture;
mod fleet;
mod report;
mod scan;
