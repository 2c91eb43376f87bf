//! The text and the ruled lines on a page, with their places.

use hayro::{
    hayro_interpret::{
        BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
        InterpreterCache, InterpreterSettings, SoftMask,
        font::{Glyph, GlyphRun},
        hayro_cmap::{BfString, WritingMode},
        interpret_page,
        util::TransformExt,
    },
    hayro_syntax::{
        object::{self, Dict},
        page::Page,
    },
    kurbo::{Affine, BezPath, PathSeg, Point, Rect, Vec2},
};
use rustc_hash::FxHashMap;

const UNITS_PER_EM: f64 = 1000.0;
/// Distances are in ems. Kerning stays below this, and the tightest justified space above.
const SPACE: f64 = 0.14;
/// A wider gap ends a run. Whether it parts two cells is decided with the whole line in sight.
const WIDE_SPACE: f64 = 0.5;
/// A drawing has far more, and they say nothing of tables.
const MAX_RULES: usize = 5_000;

/// Glyphs that follow each other closely on one line.
#[derive(Clone, Default)]
pub(super) struct Run {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// The file has a space after it.
    pub is_spaced: bool,
}

impl Run {
    pub fn gap_to(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.size.max(next.size)
    }

    pub fn join(&mut self, next: &Self) {
        if !(-WIDE_SPACE..=if self.is_spaced { 0.02 } else { SPACE }).contains(&self.gap_to(next)) {
            self.text.push(' ');
        }
        self.text += &next.text;
        (self.right, self.is_spaced) = (self.right.max(next.right), next.is_spaced);
        if next.size > self.size {
            (self.size, self.baseline) = (next.size, next.baseline);
        }
    }
}

/// All that is written in one direction, turned so that it runs from left to right.
#[derive(Default)]
pub(super) struct Layer {
    pub runs: Vec<Run>,
    /// Upright and level lines, each without thickness.
    pub rules: Vec<Rect>,
}

/// The fullest layer comes first.
pub(super) fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Vec<Layer> {
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(true).to_kurbo();
    let mut context =
        Context::new(transform, bounds, cache, page.xref(), InterpreterSettings::default());
    let mut marks = Marks {
        bounds,
        runs: Default::default(),
        rules: Vec::new(),
        glyph: Run::default(),
        drawn: Drawn::default(),
        meant: Vec::new(),
    };
    interpret_page(page, &mut context, &mut marks);
    let layer = |(turns, runs)| {
        let rules = marks.rules.iter().map(|it| {
            Rect::from_points(turned(it.origin(), turns), turned(Point::new(it.x1, it.y1), turns))
        });
        Layer { runs, rules: rules.collect() }
    };
    let mut layers: Vec<_> =
        marks.runs.into_iter().enumerate().filter(|it| !it.1.is_empty()).map(layer).collect();
    layers.sort_by_key(|layer| {
        usize::MAX - layer.runs.iter().map(|run| run.text.len()).sum::<usize>()
    });
    layers
}

struct Marks {
    bounds: Rect,
    /// By quarter turns, clockwise.
    runs: [Vec<Run>; 4],
    rules: Vec<Rect>,
    /// The last one, whose buffer serves the next.
    glyph: Run,
    drawn: Drawn,
    /// For each open stretch of marked content, the text that the file gives in place of its glyphs,
    /// as it does for Indic scripts. The first glyph takes all of it.
    meant: Vec<Option<String>>,
}

/// Where each letter has been drawn, by squares of a quarter of an em.
#[derive(Default)]
struct Drawn(FxHashMap<(Option<char>, i32, i32), Point>);

impl Drawn {
    /// Text is drawn again on top of itself to look bold, which must not double a digit.
    fn is_overprint(&mut self, glyph: &Run) -> bool {
        let (place, side) = (Point::new(glyph.left, glyph.baseline), glyph.size / 4.0);
        let square = |dx: f64, dy: f64| {
            (
                glyph.text.chars().next(),
                (place.x / side + dx).floor() as i32,
                (place.y / side + dy).floor() as i32,
            )
        };
        let around =
            [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)].map(|(dx, dy)| square(dx, dy));
        let is_there = around
            .iter()
            .filter_map(|it| self.0.get(it))
            .any(|earlier| earlier.distance(place) < side / 2.5);
        self.0.insert(square(0.0, 0.0), place);
        is_there
    }
}

fn turned(point: Point, turns: usize) -> Point {
    (0..turns).fold(point, |point, _| Point::new(point.y, -point.x))
}

impl Marks {
    fn add(&mut self, glyph: &Glyph, transform: Affine, is_vertical: bool) {
        let [along_x, along_y, up_x, up_y, x, y] = transform.as_coeffs();
        let (along, up, origin) =
            (Vec2::new(along_x, along_y), Vec2::new(up_x, up_y), Point::new(x, y));
        let size = up.length() * UNITS_PER_EM;
        if !size.is_normal() || !self.bounds.inflate(size, size).contains(origin) {
            return;
        }
        let width = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        let (direction, width) = match is_vertical {
            true => (-up, size),
            false => (along, along.length() * width.map_or(UNITS_PER_EM / 2.0, f64::from)),
        };
        // A font that is drawn by the page itself has no em of its own to go by.
        let size = if matches!(glyph, Glyph::Type3(_)) { size.max(width) } else { size };
        let turns = match direction.x.abs() >= direction.y.abs() {
            true => 2 * usize::from(direction.x < 0.0),
            false => 1 + 2 * usize::from(direction.y < 0.0),
        };
        let (Point { x: left, y: baseline }, mut text) =
            (turned(origin, turns), std::mem::take(&mut self.glyph.text));
        text.clear();
        let meant = self.meant.iter_mut().flatten().next().map(std::mem::take);
        let is_taken = meant.as_ref().is_some_and(String::is_empty);
        match meant.map(BfString::String).or_else(|| glyph.as_unicode()) {
            Some(BfString::Char(character)) => text.push(character),
            Some(BfString::String(characters)) => text += &characters,
            None => text.push(char::REPLACEMENT_CHARACTER),
        }
        self.glyph = Run { text, left, right: left + width, baseline, size, is_spaced: false };
        let (next, runs) = (&self.glyph, &mut self.runs[turns]);
        let last = runs
            .last_mut()
            .filter(|last| (last.baseline - baseline).abs() < size.max(last.size) / 2.0);
        match last {
            last if is_taken => {
                last.into_iter().for_each(|last| last.right = last.right.max(next.right))
            }
            last if next.text.chars().all(|c| c.is_whitespace() || c.is_control()) => {
                last.into_iter().for_each(|last| last.is_spaced = true);
            }
            _ if self.drawn.is_overprint(next) => {}
            Some(last) if (-WIDE_SPACE..WIDE_SPACE).contains(&last.gap_to(next)) => last.join(next),
            _ => runs.push(next.clone()),
        }
    }
}

impl<'a> Device<'a> for Marks {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            self.add(
                glyph,
                props.transform * glyph.transform(),
                run.writing_mode() == WritingMode::Vertical,
            );
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        let edges = path.segments().filter_map(|segment| match segment {
            PathSeg::Line(line) => {
                Some(Rect::from_points(props.transform * line.p0, props.transform * line.p1))
            }
            _ => None,
        });
        let rules = edges
            .filter(|it| it.width().min(it.height()) < 0.5 && it.width().max(it.height()) > 4.0);
        self.rules.extend(rules.take(MAX_RULES - self.rules.len()));
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let given = properties.and_then(|it| it.get::<object::String>(b"ActualText".as_slice()));
        let text = given.map(|it| encoding_rs::WINDOWS_1252.decode(it.as_bytes()).0.into_owned());
        // Text that runs from right to left is later turned round, which suits only its glyphs.
        let runs_rightwards = |text: &str| !unicode_bidi::BidiInfo::new(text, None).has_rtl();
        self.meant.push(text.filter(|text| !text.trim().is_empty() && runs_rightwards(text)));
    }

    fn end_marked_content(&mut self) {
        self.meant.pop();
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}
    fn pop_clip(&mut self) {}
    fn pop_transparency_group(&mut self) {}
}
