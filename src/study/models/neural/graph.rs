//! Two graph convolutions (Kipf and Welling) on a graph of similar messages.
//!
//! The paper gives no rule for edges. Here they lead to each message from itself and from its
//! nearest training messages by the cosine of TF-IDF, and a convolution is the mean over them. No
//! edge starts at an unseen message, so its score does not depend on what else is being scored.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::layers::{self, Dropout, Linear, Parameters};
use super::{Network, Recipe, sparse};
use crate::learn::{Matrix, Vectorizer};

const NEIGHBOURS: usize = 10;

pub struct Graph<'a> {
    vectorizer: Vectorizer<'a>,
    /// The node of each training row of the pool.
    nodes: FxHashMap<usize, u32>,
    features: Matrix,
    by_word: Matrix,
    /// For each training node, the nodes from which edges lead to it.
    sources: Vec<Vec<u32>>,
    first: Linear,
    second: Linear,
}

impl<'a> Graph<'a> {
    pub fn new(recipe: &Recipe<'a>, parameters: &mut Parameters) -> Result<Self> {
        let vectorizer = recipe.vectorizer()?;
        let features = vectorizer.transform(recipe.train);
        let by_word = features.transposed();
        Ok(Self {
            nodes: recipe.train.iter().copied().zip(0..).collect(),
            sources: sources(&features, 0, &by_word),
            first: Linear::new(vectorizer.columns(), 128, parameters)?,
            second: Linear::new(128, 2, parameters)?,
            vectorizer,
            features,
            by_word,
        })
    }
}

impl Network for Graph<'_> {
    fn margins(&self, rows: &[usize], _: &mut Dropout) -> Result<Tensor> {
        let known = self.features.rows() as u32;
        let unseen = rows.iter().copied().filter(|row| !self.nodes.contains_key(row)).collect_vec();
        let added = self.vectorizer.transform(&unseen);
        let added_sources = sources(&added, known, &self.by_word);
        let sources = self.sources.iter().chain(&added_sources).collect_vec();
        let all = self.features.iter().chain(added.iter()).map(|row| row.iter());
        let features = Arc::new(Matrix::from_rows(added.columns(), all));

        let mut added_nodes = known..;
        let wanted = rows
            .iter()
            .filter_map(|row| self.nodes.get(row).copied().or_else(|| added_nodes.next()));
        let means = |nodes: &mut dyn Iterator<Item = u32>| {
            let mean = |from: &[u32]| {
                from.iter().map(|&node| (node, 1.0 / from.len() as f32)).collect_vec()
            };
            Arc::new(Matrix::from_rows(
                sources.len(),
                nodes.map(|node| mean(sources[node as usize])),
            ))
        };
        let hidden = sparse::product(&features, &self.first.kernel)?;
        let hidden = sparse::product(&means(&mut (0..sources.len() as u32)), &hidden)?;
        let hidden = layers::add_bias(&hidden, &self.first.bias)?.relu()?;
        let hidden = sparse::product(&means(&mut { wanted }), &hidden)?;
        layers::margins(&self.second.apply(&hidden)?)
    }
}

/// For each row of `features`, which are the nodes from `first` on: itself and its neighbours.
fn sources(features: &Matrix, first: u32, by_word: &Matrix) -> Vec<Vec<u32>> {
    let nearest = |cosines: &mut Vec<f32>, row: usize| {
        cosines.fill(0.0);
        for (word, value) in features.row(row).iter() {
            for (node, other) in by_word.row(word as usize).iter() {
                cosines[node as usize] += value * other;
            }
        }
        let own = first + row as u32;
        let others = (0..).zip(&*cosines).filter(|&(node, &cosine)| cosine > 0.0 && node != own);
        let nearest =
            others.k_largest_by(NEIGHBOURS, |a, b| a.1.total_cmp(b.1).then(b.0.cmp(&a.0)));
        nearest.map(|(node, _)| node).chain([own]).collect()
    };
    (0..features.rows())
        .into_par_iter()
        .map_init(|| vec![0.0; by_word.columns()], nearest)
        .collect()
}
