//! PDF. The library places each glyph; `marks`, `flow` and `tables` make lines, columns and tables of them.
//!
//! Text is only ever joined along its own line, so a figure cannot end up in another row.

mod flow;
mod marks;
mod tables;

use base64::{Engine, engine::general_purpose::STANDARD};
use hayro::{
    PixmapSettings, RenderCache, RenderSettings,
    hayro_interpret::{InterpreterCache, InterpreterSettings},
    hayro_syntax::{LoadPdfError, Pdf, page::Page},
    vello_cpu::color::palette::css::WHITE,
};
use image::{
    ExtendedColorType, ImageEncoder,
    codecs::{jpeg::JpegEncoder, png::PngEncoder},
};
use pidesk_protocol::{documents::Unit, workspace::ImageData};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    text::{Passage, Span, Text, check_number},
};

/// Small print is legible, and every provider takes it.
const PICTURE_SIDE: f32 = 1800.0;
/// A scan or a photograph is far smaller as JPEG.
const MAX_PNG_BYTES: usize = 1 << 20;
const JPEG_QUALITY: u8 = 85;

#[derive(Serialize, Deserialize)]
pub struct PagePicture {
    pub image: ImageData,
    pub text: String,
    pub pages: u32,
}

pub(crate) fn text(bytes: Vec<u8>, span: &Span) -> Result<Text> {
    let pdf = open(bytes)?;
    let (pages, cache) = (pdf.pages(), InterpreterCache::new());
    span.read(Unit::Page, (span.first.number(), pages.len() as u32), |number, _| {
        let page = &pages[number as usize - 1];
        let text = text_of(page, &cache);
        let unknown = text.matches(char::REPLACEMENT_CHARACTER).count();
        let note = if !text.is_empty() {
            (unknown * 10 > text.chars().count()).then_some(
                "This page's fonts do not say what their letters are. It can be read as a picture.",
            )
        } else if page.raw().contains_key(b"Contents") && page.page_stream().is_none() {
            Some("This page is damaged, and cannot be read.")
        } else {
            Some("This page has no text. It may be a scan, which can be read as a picture.")
        };
        Ok(Passage {
            number,
            name: None,
            text,
            notes: note.into_iter().map(str::to_owned).collect(),
        })
    })
}

pub(crate) fn picture(bytes: Vec<u8>, number: u32) -> Result<PagePicture> {
    let pdf = open(bytes)?;
    let pages = pdf.pages();
    check_number(Unit::Page, number, pages.len() as u32)?;
    let page = &pages[number as usize - 1];
    let (width, height) = page.render_dimensions();
    let scale = PICTURE_SIDE / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixels = hayro::render(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &size,
    );
    let (width, height) = (pixels.width().into(), pixels.height().into());
    let opaque: Vec<_> = pixels.data().iter().flat_map(|it| [it.r, it.g, it.b]).collect();
    let (mut encoded, mut mime_type) = (Vec::new(), "image/png");
    PngEncoder::new(&mut encoded)
        .write_image(&opaque, width, height, ExtendedColorType::Rgb8)
        .map_err(Error::damaged)?;
    if encoded.len() > MAX_PNG_BYTES {
        (encoded, mime_type) = (Vec::new(), "image/jpeg");
        let jpeg = JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY);
        jpeg.write_image(&opaque, width, height, ExtendedColorType::Rgb8)
            .map_err(Error::damaged)?;
    }
    let image =
        ImageData { mime_type: mime_type.into(), base64: STANDARD.encode(encoded), width, height };
    Ok(PagePicture {
        image,
        text: text_of(page, &InterpreterCache::new()),
        pages: pages.len() as u32,
    })
}

fn open(bytes: Vec<u8>) -> Result<Pdf> {
    match Pdf::new(bytes) {
        Ok(pdf) if pdf.pages().is_empty() => Err(Error::damaged("no page can be found in it")),
        Ok(pdf) => Ok(pdf),
        Err(LoadPdfError::Decryption(_)) => {
            Err(Error::new("it has a password; save a copy without one"))
        }
        Err(LoadPdfError::Invalid) => Err(Error::damaged("it is not a whole PDF")),
    }
}

fn text_of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> String {
    let blocks = marks::of(page, cache).into_iter().flat_map(flow::blocks);
    blocks.map(|lines| tables::text(&lines)).collect::<Vec<_>>().join("\n")
}
