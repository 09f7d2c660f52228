//! Adam (Kingma and Ba), with moments that can be saved, which candle's keeps to itself. On the CPU
//! it updates in place, since a new tensor for each term would take a third of a training step.

use anyhow::Result;
use candle_core::{CpuStorage, InplaceOp3, Layout, Tensor, Var};
use rayon::prelude::*;

const DECAYS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;
/// A moment this small moves nothing. Left to decay it would become subnormal, and slow to multiply.
const NEGLIGIBLE: f32 = 1e-30;
const VALUES_PER_TASK: usize = 1 << 16;

/// A parameter, then the running means of its gradient and of that gradient's square.
pub struct Slot(pub [Var; 3]);

impl Slot {
    pub fn new(parameter: Var) -> Result<Self> {
        let zeros = || Var::zeros(parameter.shape(), parameter.dtype(), parameter.device());
        let (mean, square) = (zeros()?, zeros()?);
        Ok(Self([parameter, mean, square]))
    }

    /// Takes the `step`th step, counting from 1.
    pub fn update(&self, gradient: &Tensor, rate: f64, step: usize) -> Result<()> {
        let [first, second] = DECAYS.map(|decay| 1.0 - decay.powf(step as f64));
        let (rate, epsilon) = (rate * second.sqrt() / first, EPSILON * second.sqrt());
        if gradient.device().is_cpu() {
            self.update_in_place(&gradient.contiguous()?, rate as f32, epsilon as f32)
        } else {
            self.update_by_tensors(gradient, rate, epsilon)
        }
    }

    fn update_in_place(&self, gradient: &Tensor, rate: f32, epsilon: f32) -> Result<()> {
        let [parameter, mean, square] = &self.0;
        let [first, second] = DECAYS.map(|decay| decay as f32);
        let blend = |decay: f32, old: f32, new: f32| {
            let blended = decay * old + (1.0 - decay) * new;
            if blended.abs() < NEGLIGIBLE { 0.0 } else { blended }
        };
        mean.inplace_op3(gradient, gradient, &Each(|old, new, _| blend(first, old, new)))?;
        square.inplace_op3(gradient, gradient, &Each(|old, a, b| blend(second, old, a * b)))?;
        let descend = |value, mean, square: f32| value - rate * mean / (square.sqrt() + epsilon);
        Ok(parameter.inplace_op3(mean, square, &Each(descend))?)
    }

    fn update_by_tensors(&self, gradient: &Tensor, rate: f64, epsilon: f64) -> Result<()> {
        let [parameter, mean, square] = &self.0;
        for (moment, new, decay) in
            [(mean, gradient, DECAYS[0]), (square, &gradient.sqr()?, DECAYS[1])]
        {
            moment.set(&((moment.as_tensor() * decay)? + (new * (1.0 - decay))?)?)?;
        }
        let change = ((mean.as_tensor() * rate)? / (square.sqrt()? + epsilon)?)?;
        Ok(parameter.set(&parameter.sub(&change)?)?)
    }
}

/// Replaces each value of a tensor with a function of it and its fellows in two others. All three
/// must be contiguous.
struct Each<F>(F);

impl<F: Fn(f32, f32, f32) -> f32 + Sync> InplaceOp3 for Each<F> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(
        &self,
        target: &mut CpuStorage,
        _: &Layout,
        a: &CpuStorage,
        a_layout: &Layout,
        b: &CpuStorage,
        b_layout: &Layout,
    ) -> candle_core::Result<()> {
        let CpuStorage::F32(target) = target else { candle_core::bail!("parameters must be f32") };
        let a = a.as_slice::<f32>()?[a_layout.start_offset()..].par_chunks(VALUES_PER_TASK);
        let b = b.as_slice::<f32>()?[b_layout.start_offset()..].par_chunks(VALUES_PER_TASK);
        (target.par_chunks_mut(VALUES_PER_TASK), a, b).into_par_iter().for_each(
            |(target, a, b)| {
                for ((value, &a), &b) in target.iter_mut().zip(a).zip(b) {
                    *value = self.0(*value, a, b);
                }
            },
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;
    use candle_nn::{AdamW, Optimizer, ParamsAdamW};

    use super::*;

    #[test]
    fn both_updates_follow_candles_adam() -> Result<()> {
        let start = || Var::new(&[0.5_f32, -2.0, 0.0, 1e-3], &Device::Cpu);
        let (theirs, in_place, by_tensors) = (start()?, Slot::new(start()?)?, Slot::new(start()?)?);
        let settings = ParamsAdamW { lr: 0.1, weight_decay: 0.0, ..Default::default() };
        let mut optimizer = AdamW::new(vec![theirs.clone()], settings)?;
        for step in 1..=20 {
            optimizer.backward_step(&theirs.sqr()?.sum_all()?)?;
            in_place.update(&(in_place.0[0].detach() * 2.0)?, 0.1, step)?;
            let [first, second] = DECAYS.map(|decay| 1.0 - decay.powi(step as i32));
            let gradient = (by_tensors.0[0].detach() * 2.0)?;
            by_tensors.update_by_tensors(
                &gradient,
                0.1 * second.sqrt() / first,
                EPSILON * second.sqrt(),
            )?;
        }
        for ours in [in_place, by_tensors] {
            assert!(ours.0[0].sub(&theirs)?.abs()?.max_all()?.to_scalar::<f32>()? < 1e-4);
        }
        Ok(())
    }
}
