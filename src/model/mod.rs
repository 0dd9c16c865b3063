//! Statistical models. They know vectors, not git.

pub mod tensors;
