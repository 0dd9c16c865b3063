//! The one integration test binary.

pub mod common;
mod corpus;
mod fixture;
mod report;
