//! The latest documents that a model learned, kept so that it can go over them again.

use anyhow::Result;

use super::{
    lanes::{Feature, LANES},
    tensors::{Array, TensorFile, TensorWriter},
};

const KEPT: usize = 1024;
const DROPPED_AT_ONCE: usize = 128;
/// Each document is stored as its lane, its shares, then its features.
const HEADER: usize = 1 + LANES;

pub struct Document<'a> {
    pub features: &'a [Feature],
    /// Who wrote it.
    pub lane: usize,
    /// Each lane's share of the documents when it was written.
    pub shares: [f32; LANES],
}

#[derive(Clone, Debug, Default)]
pub struct Rehearsal {
    cells: Array<u16>,
    ends: Array<u32>,
}

impl Rehearsal {
    pub fn remember(&mut self, document: &Document) {
        let (cells, ends) = (self.cells.to_mut(), self.ends.to_mut());
        if ends.len() == KEPT {
            let dropped = ends[DROPPED_AT_ONCE - 1];
            cells.drain(..dropped as usize);
            *ends = ends[DROPPED_AT_ONCE..].iter().map(|end| end - dropped).collect();
        }
        cells.push(document.lane as u16);
        cells.extend(document.shares.map(|share| (share * f32::from(u16::MAX)) as u16));
        cells.extend_from_slice(document.features);
        ends.push(cells.len() as u32);
    }

    /// One of the documents, of which there must be some.
    pub fn recall(&self, rng: &mut fastrand::Rng) -> Document<'_> {
        let at = rng.u32(..self.ends.len() as u32) as usize;
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        let (header, features) = self.cells[start as usize..self.ends[at] as usize].split_at(HEADER);
        let shares = std::array::from_fn(|lane| f32::from(header[1 + lane]) / f32::from(u16::MAX));
        Document { features, lane: header[0].into(), shares }
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{name}.documents"), &self.cells);
        out.array(&format!("{name}.ends"), &self.ends);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        Ok(Self { cells: from.array(&format!("{name}.documents"))?, ends: from.array(&format!("{name}.ends"))? })
    }
}
