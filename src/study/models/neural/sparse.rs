//! The product of a sparse matrix and a trainable dense one. Candle has no sparse tensors, and
//! TF-IDF made dense would take 40 kB a message.

use std::sync::Arc;

use anyhow::Result;
use candle_core::{CpuStorage, CustomOp1, Device, Layout, Shape, Tensor};
use rayon::prelude::*;

use crate::learn::Matrix;

/// Computed on the CPU, wherever `dense` is.
pub fn product(sparse: &Arc<Matrix>, dense: &Tensor) -> Result<Tensor> {
    let on_cpu = dense.to_device(&Device::Cpu)?.contiguous()?;
    Ok(on_cpu.apply_op1(Product(sparse.clone()))?.to_device(dense.device())?)
}

struct Product(Arc<Matrix>);

impl CustomOp1 for Product {
    fn name(&self) -> &'static str {
        "sparse-product"
    }

    fn cpu_fwd(
        &self,
        dense: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let (_, width) = layout.shape().dims2()?;
        let dense = &dense.as_slice::<f32>()?[layout.start_offset()..];
        let mut product = vec![0.0; self.0.rows() * width];
        product.par_chunks_mut(width).enumerate().with_min_len(256).for_each(|(row, sums)| {
            for (column, value) in self.0.row(row).iter() {
                let weights = &dense[column as usize * width..][..width];
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
            }
        });
        Ok((CpuStorage::F32(product), (self.0.rows(), width).into()))
    }

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<Option<Tensor>> {
        let transposed = Product(Arc::new(self.0.transposed()));
        Ok(Some(gradient.contiguous()?.apply_op1_no_bwd(&transposed)?))
    }
}
