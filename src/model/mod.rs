//! Statistical models. They know vectors, not git.

pub mod autoencoder;
pub mod linalg;
pub mod lsi;
pub mod softid;
pub mod tensors;
pub mod tfidf;
