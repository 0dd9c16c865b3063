//! The one integration test binary.

pub mod common;
mod fixture;
mod report;
