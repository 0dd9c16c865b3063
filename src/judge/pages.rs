//! A growing run of bytes, stored as compressed pages that are read one at a time.

use anyhow::Result;
use libdeflater::{CompressionLvl, Compressor, Decompressor};
use rayon::prelude::*;

use crate::model::tensors::{Array, TensorFile, TensorWriter};

const PAGE: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Pages {
    sealed: Array<u8>,
    /// Where each page ends in `sealed`.
    ends: Array<u32>,
    /// What follows the pages, not compressed.
    tail: Array<u8>,
}

impl Pages {
    /// The offset of the next byte added.
    pub fn end(&self) -> usize {
        self.ends.len() * PAGE + self.tail.len()
    }

    /// Where to add bytes.
    pub fn tail(&mut self) -> &mut Vec<u8> {
        self.tail.to_mut()
    }

    /// Offers `parse` more and more of the bytes from `offset` on, until it has enough.
    pub fn read<T>(&self, offset: usize, parse: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        if let Some(in_tail) = offset.checked_sub(self.ends.len() * PAGE) {
            return parse(self.tail.get(in_tail..)?);
        }
        let mut bytes = Vec::new();
        for page in offset / PAGE..self.ends.len() {
            bytes.extend(self.page(page)?);
            if let Some(parsed) = parse(&bytes[offset % PAGE..]) {
                return Some(parsed);
            }
        }
        bytes.extend_from_slice(&self.tail);
        parse(&bytes[offset % PAGE..])
    }

    /// Compresses the whole pages of the tail.
    pub fn seal(&mut self) {
        let compress = |compressor: &mut Compressor, page: &[u8]| {
            let mut buffer = vec![0; compressor.zlib_compress_bound(PAGE)];
            let size = compressor.zlib_compress(page, &mut buffer).expect("the buffer has room for any page");
            buffer[..size].to_vec()
        };
        let compressor = || Compressor::new(CompressionLvl::default());
        let pages: Vec<_> = self.tail.par_chunks_exact(PAGE).map_init(compressor, compress).collect();
        self.tail.to_mut().drain(..pages.len() * PAGE);
        for page in pages {
            self.sealed.to_mut().extend(page);
            self.ends.to_mut().push(self.sealed.len() as u32);
        }
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{name}.pages"), &self.sealed);
        out.array(&format!("{name}.ends"), &self.ends);
        out.array(&format!("{name}.tail"), &self.tail);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        Ok(Self {
            sealed: from.array(&format!("{name}.pages"))?,
            ends: from.array(&format!("{name}.ends"))?,
            tail: from.array(&format!("{name}.tail"))?,
        })
    }

    fn page(&self, page: usize) -> Option<Vec<u8>> {
        let start = page.checked_sub(1).map_or(0, |before| self.ends[before]);
        let compressed = self.sealed.get(start as usize..self.ends[page] as usize)?;
        let mut bytes = vec![0; PAGE];
        (Decompressor::new().zlib_decompress(compressed, &mut bytes) == Ok(PAGE)).then_some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back_however_the_pages_fall() {
        let mut rng = fastrand::Rng::with_seed(7);
        let (mut pages, mut plain) = (Pages::default(), Vec::new());
        for _ in 0..12 {
            let more: Vec<u8> = (0..rng.usize(1..2 * PAGE)).map(|_| rng.u8(..)).collect();
            pages.tail().extend(&more);
            plain.extend(more);
            if rng.bool() {
                pages.seal();
            }
            assert_eq!(pages.end(), plain.len());
            for _ in 0..10 {
                let start = rng.usize(..plain.len());
                let wanted = &plain[start..rng.usize(start..=plain.len())];
                assert_eq!(pages.read(start, |bytes| bytes.get(..wanted.len()).map(<[u8]>::to_vec)).unwrap(), wanted);
            }
        }
    }
}
