//! What the repository's text is like, whoever wrote it.

use anyhow::Result;

use crate::model::{
    seen::Seen,
    softid::SoftId,
    tensors::{TensorFile, TensorWriter},
};

const SEEN_BYTES: usize = 8 << 20;
const TRUSTED_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub struct Familiar {
    /// N-grams, names and hosts.
    pub seen: Seen,
    /// The lines of the commits learned.
    pub trusted: Seen,
    pub softid: SoftId,
}

/// What some text adds to the `seen` table, and to the `trusted` one.
#[derive(Clone, Default)]
pub struct NewText {
    pub unseen: Vec<Vec<u32>>,
    pub trust: Vec<u32>,
}

impl Familiar {
    pub fn learn<'a>(&mut self, texts: impl Iterator<Item = &'a NewText> + Clone + Send) {
        let (Self { seen, trusted, .. }, same) = (self, texts.clone());
        rayon::join(
            || texts.flat_map(|text| &text.unseen).for_each(|part| seen.learn(part, SEEN_BYTES)),
            || same.for_each(|text| trusted.learn(&text.trust, TRUSTED_BYTES)),
        );
    }

    pub fn save<'a>(&'a self, out: &mut TensorWriter<'a>) {
        self.seen.save("seen", out);
        self.trusted.save("trusted", out);
        self.softid.save("softid", out);
    }

    pub fn load(from: &TensorFile) -> Result<Self> {
        Ok(Self {
            seen: Seen::load("seen", from)?,
            trusted: Seen::load("trusted", from)?,
            softid: SoftId::load("softid", from)?,
        })
    }
}
