//! Authorship of plain files, learned from a folder that has one subfolder per author.

pub mod attribute;
pub mod check;
pub mod evaluate;
pub mod files;
mod terms;

/// The texts of each of several authors.
pub type Writings<'a> = [Vec<&'a [u8]>];

/// Every text, and the number of its author.
fn labelled<'a>(writings: &Writings<'a>) -> (Vec<&'a [u8]>, Vec<usize>) {
    writings.iter().enumerate().flat_map(|(author, texts)| texts.iter().map(move |&text| (text, author))).unzip()
}
