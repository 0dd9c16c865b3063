//! Object ids of either hash kind.

use std::{fmt, str::FromStr};

use anyhow::anyhow;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// A SHA-1 or SHA-256 object id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub(super) gix_hash::ObjectId);

pub type IdSet = FxHashSet<Id>;
pub type IdMap<T> = FxHashMap<Id, T>;

impl Id {
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        gix_hash::ObjectId::from_hex(hex).ok().map(Self)
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_slice()
    }

    /// Whether this is the all-zero id, which hooks use for a ref that is created or deleted.
    pub fn is_zero(&self) -> bool {
        self.0.is_null()
    }

    /// The abbreviation shown to people.
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(12).to_string()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        Self(gix_hash::ObjectId::from_bytes_or_panic(bytes))
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(hex: &str) -> anyhow::Result<Self> {
        Self::from_hex(hex.as_bytes()).ok_or_else(|| anyhow!("`{hex}` is not a full object id"))
    }
}

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(hex: String) -> anyhow::Result<Self> {
        hex.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
