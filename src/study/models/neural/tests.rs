//! That every network really trains, on tiny data and tiny transformers.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use candle_core::Var;
use rand::RngExt;
use serde_json::json;
use tempfile::TempDir;

use super::encoder::{BERT_NAMES, DISTILBERT_NAMES};
use super::*;
use crate::learn;

const WORDS: [&str; 12] = [
    "agenda", "minutes", "lunch", "draft", "today", "please", "team", "note", "verify", "password",
    "prize", "urgent",
];
const NEURAL: [Kind; 7] =
    [Kind::Cnn, Kind::Rnn, Kind::Lstm, Kind::Gcn, Kind::Bert, Kind::Distilbert, Kind::Roberta];

/// Ham draws on the first two thirds of [`WORDS`], and phishing on the last two.
fn pool() -> Pool {
    let mut rng = learn::rng(0, 0);
    let message = |at: usize| {
        let words = (0..5 + at % 5).map(|_| WORDS[at % 2 * 4 + rng.random_range(0..8)]);
        (words.collect_vec().join(" "), at % 2 == 1)
    };
    let mut pool = Pool::new(100);
    pool.extend((0..48).map(message).collect());
    pool
}

/// A transformer of two layers with random weights, in Hugging Face's files.
fn tiny(kind: Kind) -> Result<(TempDir, Weights)> {
    const WIDTH: usize = 16;
    let folder = TempDir::new()?;
    let config = json!({
        "model_type": kind.to_string(), "n_layers": 2, "n_heads": 2, "activation": "gelu",
        "dropout": 0.1, "attention_dropout": 0.1, "pad_token_id": 0,
    });
    let vocabulary: HashMap<&str, u32> =
        ["[PAD]", "[CLS]", "[SEP]"].into_iter().chain(WORDS).zip(0..).collect();
    let tokenizer = json!({
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[PAD]"},
    });
    fs::write(folder.path().join("config.json"), config.to_string())?;
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string())?;

    let (stack, names) = if kind == Kind::Distilbert {
        ("transformer", DISTILBERT_NAMES)
    } else {
        ("encoder", BERT_NAMES)
    };
    let blocks =
        (0..2).cartesian_product(names).map(|(at, name)| format!("{stack}.layer.{at}.{name}"));
    let others = ["word_embeddings", "position_embeddings", "token_type_embeddings", "LayerNorm"];
    let (mut tensors, mut random) = (HashMap::new(), Parameters::new(1, Device::Cpu));
    for layer in
        blocks.chain(others.map(|name| format!("embeddings.{name}"))).chain(["pooler.dense".into()])
    {
        let is_norm = layer.to_lowercase().ends_with("norm");
        let weight = if is_norm {
            random.values(vec![1.0; WIDTH], WIDTH)?
        } else {
            random.kernel(WIDTH, WIDTH)?
        };
        tensors.insert(format!("{kind}.{layer}.weight"), weight);
        tensors.insert(format!("{kind}.{layer}.bias"), random.bias(WIDTH)?);
    }
    candle_core::safetensors::save(&tensors, folder.path().join("model.safetensors"))?;
    let weights = Weights::in_folder(kind, folder.path())?;
    Ok((folder, weights))
}

/// Runs `check` on a new network and its trainer. Rows 32 to 47 of the pool are left unseen.
fn with_trainer<T>(
    kind: Kind,
    check: impl FnOnce(&dyn Network, Trainer) -> Result<T>,
) -> Result<T> {
    let (pool, train) = (pool(), (0..32).collect_vec());
    let weights = kind.repository().map(|_| tiny(kind)).transpose()?;
    let weights = weights.as_ref().map(|(_, weights)| weights);
    let recipe = Recipe { kind, pool: &pool, train: &train, tokens: 9, weights };
    let mut parameters = Parameters::new(0, Device::Cpu);
    let network = recipe.build(&mut parameters)?;
    // Random weights need a higher rate than pretrained ones.
    let schedule = Schedule { rate: 0.005, ..Schedule::new(kind, 12) };
    check(&*network, Trainer::new(&*network, &recipe, parameters, schedule, 0)?)
        .with_context(|| kind)
}

fn margins(network: &dyn Network, rows: &[usize]) -> Result<Vec<f32>> {
    Ok(network.margins(rows, &mut Dropout::off())?.to_vec1()?)
}

#[test]
fn every_parameter_gets_the_gradient_that_finite_differences_give() -> Result<()> {
    let check = |_: &dyn Network, trainer: Trainer| {
        let loss = || trainer.loss(&trainer.examples, &mut Dropout::on(learn::rng(0, 0)));
        let gradients = loss()?.backward()?;
        for (at, slot) in trainer.slots.iter().enumerate() {
            let parameter: &Var = &slot.0[0];
            let gradient = gradients.get(parameter).context("no gradient")?;
            let slope = gradient.sqr()?.sum_all()?.sqrt()?.to_scalar::<f32>()?;
            ensure!(slope > 1e-6, "parameter {at} has a gradient of {slope}");

            let start = parameter.detach().copy()?;
            let loss_at = |distance: f32| {
                parameter.set(&(&start + (gradient * f64::from(distance / slope))?)?)?;
                anyhow::Ok(loss()?.to_scalar::<f32>()?)
            };
            // A long step may cross a ReLU's corner, and a short one drown in rounding.
            let mut error = f32::INFINITY;
            for step in [2e-2, 2e-3, 2e-4] {
                error =
                    error.min(((loss_at(step)? - loss_at(-step)?) / (2.0 * step) - slope).abs());
            }
            parameter.set(&start)?;
            ensure!(error < 0.1 * slope + 1e-5, "parameter {at}: {slope} is off by {error}");
        }
        Ok(())
    };
    NEURAL.into_iter().try_for_each(|kind| with_trainer(kind, check))
}

#[test]
fn training_lowers_the_loss_on_unseen_mail() -> Result<()> {
    let unseen = (32..48).map(|row| (row, row % 2 == 1, 1.0)).collect_vec();
    let check = |network: &dyn Network, trainer: Trainer| {
        let loss = || {
            let margins = margins(network, &unseen.iter().map(|example| example.0).collect_vec())?;
            let right = |(margin, example): (f32, &training::Example)| {
                sigmoid(f64::from(if example.1 { margin } else { -margin }))
            };
            anyhow::Ok(
                -margins.into_iter().zip(&unseen).map(right).map(f64::ln).sum::<f64>() / 16.0,
            )
        };
        let before = loss()?;
        trainer.finish(&TempDir::new()?.path().join("none"), &|_| ())?;
        ensure!(loss()? < 0.6 * before, "the loss went from {before} to {}", loss()?);
        Ok(())
    };
    NEURAL.into_iter().try_for_each(|kind| with_trainer(kind, check))
}

#[test]
fn a_score_does_not_depend_on_the_rest_of_its_batch() -> Result<()> {
    let check = |network: &dyn Network, _: Trainer| {
        let rows = [35, 3, 44, 40];
        for (row, together) in rows.into_iter().zip(margins(network, &rows)?) {
            let alone = margins(network, &[row])?[0];
            ensure!((alone - together).abs() < 1e-5, "{alone} alone, {together} in a batch");
        }
        Ok(())
    };
    NEURAL.into_iter().try_for_each(|kind| with_trainer(kind, check))
}

#[test]
fn training_resumed_from_a_checkpoint_ends_as_if_unbroken() -> Result<()> {
    let folder = TempDir::new()?;
    let checkpoint = folder.path().join("state.safetensors");
    let finish = |network: &dyn Network, trainer: Trainer| {
        let steps = std::cell::Cell::new(0);
        trainer.finish(&checkpoint, &|_| steps.set(steps.get() + 1))?;
        Ok((steps.get(), margins(network, &[40, 41])?))
    };
    let (all_steps, unbroken) = with_trainer(Kind::Roberta, finish)?;
    with_trainer(Kind::Roberta, |_, mut trainer| {
        (0..6).try_for_each(|_| trainer.step())?;
        trainer.save(&checkpoint)
    })?;
    assert_eq!(with_trainer(Kind::Roberta, finish)?, (all_steps - 6, unbroken));
    Ok(())
}

#[test]
#[ignore = "downloads 1.2 GB of weights, and needs torch and transformers in python3"]
fn each_encoder_matches_hugging_faces_on_the_real_weights() -> Result<()> {
    let long = "Your mailbox is almost full, so confirm your password today. ".repeat(9);
    let texts = ["Lunch at noon?", "Vérifiez  votre COMPTE:\nhttps://a.example/x 💳", &long];
    let mut pool = Pool::new(1);
    let rows = pool.extend(texts.map(|text| (text.into(), false)).into());
    for (kind, repository) in NEURAL.into_iter().filter_map(|kind| Some((kind, kind.repository()?)))
    {
        let weights = Weights::download(kind, repository)?;
        let recipe = Recipe { kind, pool: &pool, train: &[], tokens: 64, weights: None };
        let model =
            transformer::Transformer::new(&recipe, &weights, &mut Parameters::new(0, Device::Cpu))?;
        let ours = model.encode(&rows, &mut Dropout::off())?;

        let output = Command::new("python3")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/models/reference.py"))
            .arg(weights.tensors.with_file_name(""))
            .arg("64")
            .args(texts)
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let theirs =
            Tensor::new(serde_json::from_slice::<Vec<Vec<f32>>>(&output.stdout)?, &Device::Cpu)?;
        let gap = (ours - theirs)?.abs()?.max_all()?.to_scalar::<f32>()?;
        println!("{kind}: the largest difference is {gap:e}");
        assert!(gap < 1e-4);
    }
    Ok(())
}
