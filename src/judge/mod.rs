//! Judging commits against what has been learned.

mod assess;
mod conclude;
mod decisions;
pub mod detail;
pub mod evidence;
pub mod familiar;
mod firsts;
pub mod knowledge;
mod pages;
mod reasons;
pub mod records;
mod runs;
mod scan;
mod survey;
pub mod taint;
pub mod weighing;

pub use assess::{Assessed, assess};
pub use conclude::{conclude, unsure};
pub use decisions::Decisions;
pub use knowledge::{Knowledge, VERSION as MODEL_VERSION};
pub use scan::{Judged, Scan, Want};
pub use survey::{Survey, document};
