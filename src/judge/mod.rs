//! Judging commits against what has been learned.

mod assess;
mod conclude;
mod decisions;
pub mod detail;
pub mod evidence;
mod firsts;
pub mod knowledge;
mod pages;
mod reasons;
pub mod records;
mod runs;
mod scan;
pub mod taint;
pub mod weighing;

pub use assess::{Assessed, assess, document};
pub use conclude::{conclude, unsure};
pub use decisions::Decisions;
pub use knowledge::{Knowledge, VERSION as MODEL_VERSION};
pub use scan::{Judged, Scan, Want};
