//! The one integration test binary.

mod audit;
pub mod common;
mod contents;
mod corpus;
mod detection;
mod docs;
mod faults;
mod fixture;
mod fleet;
mod hostile;
mod hosts;
mod install;
mod layers;
mod learning;
mod long_history;
mod notify;
mod packaging;
mod pushes;
mod report;
mod repositories;
mod review;
mod scan;
