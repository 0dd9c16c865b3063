//! A sample of the documents that a model learned, kept so that it can go over them again.

use anyhow::Result;

use super::{
    lanes::{Feature, LANES, VISITOR_LANE},
    tensors::{Array, TensorFile, TensorWriter},
};

const KEPT: usize = 1024;
/// When full, every eighth document goes, so that older ones thin out slowly.
const THINNING: usize = 8;
/// A lane with no more documents than this loses none: a rare committer needs their older ones.
const SPARED: usize = 8;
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
        if self.ends.len() == KEPT {
            self.thin();
        }
        let (cells, ends) = (self.cells.to_mut(), self.ends.to_mut());
        cells.push(document.lane as u16);
        cells.extend(document.shares.map(|share| (share * f32::from(u16::MAX)) as u16));
        cells.extend_from_slice(document.features);
        ends.push(cells.len() as u32);
    }

    /// One of the documents, of which there must be some. Visitors' are drawn about twice as often as their share,
    /// since an intruder writes more like them than like any member.
    pub fn recall(&self, rng: &mut fastrand::Rng) -> Document<'_> {
        let [first, second] = [(); 2].map(|()| self.stored(rng.u32(..self.ends.len() as u32) as usize));
        let (header, features) = if usize::from(second[0]) == VISITOR_LANE { second } else { first }.split_at(HEADER);
        let shares = std::array::from_fn(|lane| f32::from(header[1 + lane]) / f32::from(u16::MAX));
        Document { features, lane: header[0].into(), shares }
    }

    fn stored(&self, at: usize) -> &[u16] {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.cells[start as usize..self.ends[at] as usize]
    }

    fn thin(&mut self) {
        let documents = || (0..KEPT).map(|at| self.stored(at));
        let mut counts = [0; LANES];
        documents().for_each(|document| counts[usize::from(document[0])] += 1);
        let (mut cells, mut ends) = (Vec::with_capacity(self.cells.len()), Vec::with_capacity(KEPT));
        let mut candidates = 0;
        for document in documents() {
            let is_spared = counts[usize::from(document[0])] <= SPARED;
            candidates += usize::from(!is_spared);
            if is_spared || candidates % THINNING != 1 {
                cells.extend_from_slice(document);
                ends.push(cells.len() as u32);
            }
        }
        (self.cells, self.ends) = (cells.into(), ends.into());
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{name}.documents"), &self.cells);
        out.array(&format!("{name}.ends"), &self.ends);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        Ok(Self { cells: from.array(&format!("{name}.documents"))?, ends: from.array(&format!("{name}.ends"))? })
    }
}
