//! softid learns how a repository's team writes, and flags commits that probably came from
//! someone else.

pub mod audit;
pub mod change;
pub mod cli;
pub mod corpus;
pub mod demo;
pub mod evaluate;
pub mod features;
pub mod finding;
pub mod fixture;
pub mod git;
pub mod hook;
pub mod install;
pub mod judge;
pub mod model;
pub mod report;
pub mod settings;
pub mod store;
pub mod team;
pub mod train;
