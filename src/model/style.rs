//! The two models that learn who writes how from one view of the documents.

use anyhow::Result;

use super::{
    lanes::Lanes,
    rehearsal::Document,
    tallies::Tallies,
    tensors::{TensorFile, TensorWriter},
};

#[derive(Clone, Debug, Default)]
pub struct Style {
    pub lanes: Lanes,
    pub tallies: Tallies,
}

impl Style {
    /// `weight` is how much the document counts in the tallies.
    pub fn learn(&mut self, document: &Document, weight: f32) {
        self.lanes.learn(document);
        self.tallies.learn(document.features, document.lane, weight);
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        self.lanes.save(name, out);
        self.tallies.save(name, out);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        Ok(Self { lanes: Lanes::load(name, from)?, tallies: Tallies::load(name, from)? })
    }
}
