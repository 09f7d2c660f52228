//! Exact cuts by Gini impurity, among columns drawn as scikit-learn draws them.
//!
//! One side of any cut holds only rows that have a value in its column, and the gain is convex, so
//! no cut beats taking all of one class among those rows (Morishita and Sese, 2000). That bound
//! needs only a sum for each column, and rules most columns out before their values are read.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::builder::{Entry, Members, Splitter, Table};
use super::{Cut, between};

/// The most that the weights of a tree's rows may add up to.
pub const MAX_TOTAL_WEIGHT: u32 = 1 << 31;

/// A weight for each class, packed so that one addition sums both.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Mass(u64);

impl Mass {
    pub fn new(label: bool, weight: u32) -> Self {
        Self(u64::from(weight) << if label { 32 } else { 0 })
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }

    fn classes(self) -> [f64; 2] {
        [f64::from(self.0 as u32), f64::from((self.0 >> 32) as u32)]
    }
}

/// The fall in impurity when `side` is cut from `total`, up to a factor that the node fixes.
fn gain([negative, positive]: [f64; 2], total: [f64; 2]) -> f64 {
    let (size, imbalance) = (negative + positive, negative * total[1] - positive * total[0]);
    imbalance * imbalance / (size * (total[0] + total[1] - size)).max(1.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thresholds {
    Best,
    /// One for each column, drawn uniformly from the node's range of values.
    Random,
}

pub struct Summary {
    total: Mass,
    /// Whether the node's rows are already in `Gini::active`.
    is_active: bool,
}

pub struct Gini<'a> {
    table: &'a Table<'a>,
    masses: &'a [Mass],
    draws: usize,
    thresholds: Thresholds,
    rng: ChaCha8Rng,
    /// `masses` for the rows of the current node, and zero for the rest.
    active: Vec<Mass>,
    /// Every column, with those drawn for the current node first.
    order: Vec<u32>,
    /// For each drawn column, the mass of the node's rows that have a value in it.
    present: Vec<Mass>,
    /// Whether `present` is kept true for every column, drawn or not.
    tracks_all: bool,
    /// The entries summed by column since the current node's rows were made active.
    summed: usize,
    candidates: Vec<(f64, u32)>,
    entries: Vec<Entry>,
}

impl<'a> Gini<'a> {
    /// Each node considers `draws` columns, and more only if all of those are constant in it.
    pub fn new(
        table: &'a Table<'a>,
        masses: &'a [Mass],
        draws: usize,
        thresholds: Thresholds,
        rng: ChaCha8Rng,
    ) -> Self {
        let columns = table.columns.len();
        Self {
            table,
            masses,
            draws: draws.min(columns),
            thresholds,
            rng,
            active: vec![Mass::default(); masses.len()],
            order: (0..columns as u32).collect(),
            present: vec![Mass::default(); columns],
            tracks_all: false,
            summed: 0,
            candidates: Vec::new(),
            entries: Vec::new(),
        }
    }

    fn total(&self, rows: &[u32]) -> Mass {
        rows.iter().fold(Mass::default(), |sum, &row| sum.plus(self.masses[row as usize]))
    }

    fn deactivate(&mut self, rows: &[u32]) {
        rows.iter().for_each(|&row| self.active[row as usize] = Mass::default());
    }

    /// Draws the columns at `from..to` of `order`, and fills in `present` for them.
    fn draw(&mut self, from: usize, to: usize, rows: &[u32]) {
        for at in from..to {
            let other = self.rng.random_range(at as u32..self.order.len() as u32);
            self.order.swap(at, other as usize);
        }
        if self.tracks_all {
            return;
        }
        // Summing the drawn columns is paid at every node, and tracking all of them once for a whole
        // line of larger children. Changing over when the costs meet wastes at most half.
        let matrix = self.table.matrix;
        let length = |&column: &u32| self.table.columns[column as usize].len();
        self.summed += self.order[from..to].iter().map(length).sum::<usize>();
        if self.summed * matrix.rows() > rows.len() * matrix.entries() {
            self.tracks_all = true;
            self.present.fill(Mass::default());
            self.track(rows, Mass::plus);
        } else {
            for &column in &self.order[from..to] {
                let rows = self.table.transposed.row(column as usize).columns.iter();
                self.present[column as usize] =
                    rows.fold(Mass::default(), |sum, &row| sum.plus(self.active[row as usize]));
            }
        }
    }

    /// Adds `rows` to `present` in every column, or takes them out.
    fn track(&mut self, rows: &[u32], change: impl Fn(Mass, Mass) -> Mass) {
        let present = &mut self.present[..];
        for &row in rows {
            let mass = self.masses[row as usize];
            for &column in self.table.matrix.row(row as usize).columns {
                present[column as usize] = change(present[column as usize], mass);
            }
        }
    }

    fn best_drawn(&mut self, members: &Members, total: Mass) -> Option<Cut> {
        self.draw(0, self.draws, members.rows);
        let classes = total.classes();
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        for &column in &self.order[..self.draws] {
            let present = self.present[column as usize];
            if !present.is_zero() {
                let [negative, positive] = present.classes();
                let bound = gain([negative, 0.0], classes).max(gain([0.0, positive], classes));
                candidates.push((bound, column));
            }
        }
        let mut best = (f64::NEG_INFINITY, None);
        while let Some(top) = (0..candidates.len())
            .reduce(|top, at| if candidates[at].0 > candidates[top].0 { at } else { top })
        {
            let (_, column) = candidates.remove(top);
            if let Some((gain, cut)) = self.cut_column(column, members, total)
                && gain > best.0
            {
                best = (gain, Some(cut));
                candidates.retain(|&(bound, _)| bound > gain);
            }
        }
        self.candidates = candidates;
        best.1
    }

    /// A cut in the first further column that is not constant in the node.
    fn first_undrawn(&mut self, members: &Members, total: Mass) -> Option<Cut> {
        let (mut from, columns) = (self.draws, self.order.len());
        while from < columns {
            let to = (2 * from).clamp(1, columns);
            self.draw(from, to, members.rows);
            for at in from..to {
                let column = self.order[at];
                if !self.present[column as usize].is_zero()
                    && let Some((_, cut)) = self.cut_column(column, members, total)
                {
                    return Some(cut);
                }
            }
            from = to;
        }
        None
    }

    /// The column's cut and its gain, unless the column is constant in the node.
    fn cut_column(&mut self, column: u32, members: &Members, total: Mass) -> Option<(f64, Cut)> {
        members.entries(column, &mut self.entries);
        let zeros = total.minus(self.present[column as usize]);
        let (below, above) = self.entries.split_at(self.entries.partition_point(|e| e.0 < 0.0));
        let weighed = |&(value, row): &Entry| (value, self.masses[row as usize]);
        let mut values = (below.iter().map(weighed))
            .chain((!zeros.is_zero()).then_some((0.0, zeros)))
            .chain(above.iter().map(weighed));
        let (lowest, mut left) = values.next()?;
        let classes = total.classes();

        let (gain, threshold) = match self.thresholds {
            Thresholds::Best => {
                let (mut best, mut previous) = (None::<(f64, f32)>, lowest);
                values.for_each(|(value, mass)| {
                    let gain = gain(left.classes(), classes);
                    if best.is_none_or(|(best, _)| gain > best) && value > previous {
                        best = Some((gain, between(previous, value)));
                    }
                    (left, previous) = (left.plus(mass), value);
                });
                best?
            }
            Thresholds::Random => {
                let (highest, _) = values.clone().next_back().filter(|last| last.0 > lowest)?;
                let drawn = lowest + (highest - lowest) * self.rng.random::<f32>();
                let threshold = if drawn < highest { drawn } else { lowest };
                let kept = values.take_while(|&(value, _)| value <= threshold);
                (
                    gain(kept.fold(left, |sum, (_, mass)| sum.plus(mass)).classes(), classes),
                    threshold,
                )
            }
        };
        Some((gain, Cut { column, threshold }))
    }
}

impl Splitter for Gini<'_> {
    type Summary = Summary;

    fn root(&mut self, rows: &[u32]) -> Summary {
        Summary { total: self.total(rows), is_active: false }
    }

    fn value(&self, summary: &Summary) -> f32 {
        let [negative, positive] = summary.total.classes();
        (positive / (negative + positive).max(1.0)) as f32
    }

    fn cut(&mut self, members: &Members, summary: &Summary) -> Option<Cut> {
        let total = summary.total;
        let mut cut = None;
        if !total.classes().contains(&0.0) {
            if !summary.is_active {
                (self.tracks_all, self.summed) = (false, 0);
                for &row in members.rows {
                    self.active[row as usize] = self.masses[row as usize];
                }
            }
            cut = self.best_drawn(members, total).or_else(|| self.first_undrawn(members, total));
        }
        if cut.is_none() {
            self.deactivate(members.rows);
        }
        cut
    }

    fn children(&mut self, parent: Summary, smaller: usize, rows: &[u32]) -> [Summary; 2] {
        self.deactivate(rows);
        if self.tracks_all {
            self.track(rows, Mass::minus);
        }
        let total = self.total(rows);
        let mut children = [
            Summary { total, is_active: false },
            Summary { total: parent.total.minus(total), is_active: true },
        ];
        children.rotate_left(smaller);
        children
    }
}
