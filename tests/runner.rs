//! The one integration test binary.

mod audit;
pub mod common;
mod corpus;
mod faults;
mod fixture;
mod fleet;
mod hostile;
mod hosts;
mod install;
mod learning;
mod notify;
mod pushes;
mod report;
mod review;
mod scan;
