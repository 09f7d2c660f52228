//! Charts of values between 0 and 1, as SVG: panels side by side under one title and legend.

use anyhow::Result;
use itertools::Itertools;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::stats::band::Band;

const WIDTH: u32 = 960;
const HEIGHT: u32 = 400;
const HEADING_HEIGHT: u32 = 62;
const INK: RGBColor = RGBColor(28, 36, 48);
const GRID: RGBColor = RGBColor(226, 230, 235);

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(240, 228, 66),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub struct Panel<'a> {
    pub title: String,
    pub groups: Vec<String>,
    pub series: Vec<Series>,
    /// A level to draw across the panel, with its name.
    pub mark: Option<(f64, &'a str)>,
}

pub struct Series {
    pub name: String,
    /// One for each group.
    pub bars: Vec<Option<Bar>>,
}

#[derive(Clone, Copy)]
pub struct Bar {
    pub ours: Band,
    pub paper: Option<f64>,
}

/// The ROC curves of one panel.
pub struct Plot {
    pub title: String,
    pub curves: Vec<Curve>,
}

#[derive(Clone)]
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// The point at which the detector works.
    pub working: (f64, f64),
}

/// Grouped bars with their bands, and a ring at each of the paper's values.
pub fn bars(title: &str, panels: &[Panel], y_label: &str) -> Result<String> {
    let series = || panels.iter().flat_map(|panel| &panel.series);
    let names: Vec<&str> = series().map(|series| series.name.as_str()).unique().collect();
    let has_paper = series().flat_map(|series| &series.bars).flatten().any(|b| b.paper.is_some());
    let mark = panels.iter().find_map(|panel| panel.mark).map(|(_, name)| name);
    let legend =
        Legend { names: &names, ring: has_paper.then_some("The paper's value"), dashes: mark };
    draw(title, &legend, panels.len(), HEIGHT, |index, area| {
        let panel = &panels[index];
        let width = panel.groups.len() as f64;
        let mut chart = axes(area, &panel.title, width, None, y_label)?;
        for (group, name) in panel.groups.iter().enumerate() {
            let label =
                Text::new(name.clone(), (0, 10), text(13).pos(Pos::new(HPos::Center, VPos::Top)));
            chart.plotting_area().draw(&(EmptyElement::at((group as f64 + 0.5, 0.0)) + label))?;
        }
        let step = 0.8 / panel.series.len() as f64;
        for (place, series) in panel.series.iter().enumerate() {
            for (group, bar) in series.bars.iter().enumerate() {
                let Some(bar) = bar else { continue };
                let middle = group as f64 + 0.1 + step * (place as f64 + 0.5);
                draw_bar(&mut chart, bar, middle, step * 0.46, legend.colour(&series.name))?;
            }
        }
        if let Some((level, _)) = panel.mark {
            chart.draw_series(DashedLineSeries::new(
                [(0.0, level), (width, level)],
                5,
                4,
                INK.into(),
            ))?;
        }
        Ok(())
    })
}

pub fn roc(title: &str, plots: &[Plot]) -> Result<String> {
    let curves = plots.iter().flat_map(|plot| &plot.curves);
    let names: Vec<&str> = curves.map(|curve| curve.name.as_str()).unique().collect();
    let legend = Legend { names: &names, ring: Some("Frozen threshold"), dashes: Some("Chance") };
    // About the height at which the panels are square.
    let height = (WIDTH / plots.len().max(1) as u32 + 80).min(HEIGHT);
    draw(title, &legend, plots.len(), height, |index, area| {
        let x_label = Some("False-positive rate");
        let mut chart = axes(area, &plots[index].title, 1.0, x_label, "Phishing caught")?;
        chart.draw_series(DashedLineSeries::new([(0.0, 0.0), (1.0, 1.0)], 5, 4, INK.into()))?;
        for curve in &plots[index].curves {
            let stroke = legend.colour(&curve.name).stroke_width(2);
            let pixel = |point: &(f64, f64)| chart.backend_coord(point);
            let points = curve.points.iter().copied().dedup_by(|a, b| pixel(a) == pixel(b));
            chart.draw_series(LineSeries::new(points.collect_vec(), stroke))?;
            chart.draw_series(
                [WHITE.filled(), stroke].map(|style| Circle::new(curve.working, 4, style)),
            )?;
        }
        Ok(())
    })
}

fn draw_bar(chart: &mut Chart, bar: &Bar, middle: f64, half: f64, colour: RGBColor) -> Result<()> {
    let Band { mean, low, high, .. } = bar.ours;
    chart.draw_series([Rectangle::new(
        [(middle - half, 0.0), (middle + half, mean)],
        colour.filled(),
    )])?;
    if low < high {
        chart.draw_series([PathElement::new([(middle, low), (middle, high)], INK)])?;
        let cap = |level| {
            PathElement::new([(middle - half / 3.0, level), (middle + half / 3.0, level)], INK)
        };
        chart.draw_series([low, high].map(cap))?;
    }
    if let Some(paper) = bar.paper {
        chart.draw_series(ring((middle, paper)))?;
    }
    Ok(())
}

fn ring<C: Copy>(centre: C) -> [Circle<C, i32>; 2] {
    [WHITE.filled(), INK.stroke_width(2)].map(|style| Circle::new(centre, 4, style))
}

fn text(size: u32) -> TextStyle<'static> {
    // The SVG back end divides sizes by 1.24.
    ("sans-serif", f64::from(size) * 1.24).into_font().color(&INK)
}

/// Without `x_label`, the caller names the positions along the bottom.
fn axes<'a, 'b>(
    area: &'a Area<'b>,
    title: &str,
    width: f64,
    x_label: Option<&str>,
    y_label: &str,
) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, text(14))
        .margin(8)
        .x_label_area_size(if x_label.is_some() { 44 } else { 30 })
        .y_label_area_size(50)
        .build_cartesian_2d(0.0..width, 0.0..1.04)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(GRID).label_style(text(12)).axis_desc_style(text(13));
    mesh.y_labels(6).y_desc(y_label).disable_x_mesh();
    match x_label {
        Some(label) => mesh.x_labels(3).x_desc(label).draw()?,
        None => mesh.x_labels(0).draw()?,
    }
    Ok(chart)
}

struct Legend<'a> {
    names: &'a [&'a str],
    ring: Option<&'a str>,
    dashes: Option<&'a str>,
}

impl Legend<'_> {
    fn colour(&self, name: &str) -> RGBColor {
        COLOURS[self.names.iter().position(|known| *known == name).unwrap_or(0) % COLOURS.len()]
    }

    fn draw(&self, area: &Area) -> Result<()> {
        const Y: i32 = 48;
        let mut next = 12;
        let mut label = |name: &str| -> Result<i32> {
            let x = next;
            area.draw_text(name, &text(13).pos(Pos::new(HPos::Left, VPos::Center)), (x + 20, Y))?;
            next += 44 + 7 * name.chars().count() as i32;
            Ok(x)
        };
        for name in self.names {
            let x = label(name)?;
            area.draw(&Rectangle::new([(x, Y - 7), (x + 14, Y + 7)], self.colour(name).filled()))?;
        }
        if let Some(name) = self.ring {
            ring((label(name)? + 8, Y)).iter().try_for_each(|circle| area.draw(circle))?;
        }
        if let Some(name) = self.dashes {
            let x = label(name)?;
            for start in [x, x + 9] {
                area.draw(&PathElement::new([(start, Y), (start + 5, Y)], INK))?;
            }
        }
        Ok(())
    }
}

fn draw(
    title: &str,
    legend: &Legend,
    panels: usize,
    height: u32,
    draw_panel: impl Fn(usize, &Area) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let root = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        root.draw_text(title, &text(17), (12, 10))?;
        legend.draw(&root)?;
        let (_, below) = root.split_vertically(HEADING_HEIGHT);
        for (index, area) in below.split_evenly((1, panels.max(1))).iter().take(panels).enumerate()
        {
            draw_panel(index, area)?;
        }
        root.present()?;
    }
    Ok(svg)
}
