//! Images, made small enough for a model or the window.

use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use pidesk_protocol::workspace::ImageData;

use crate::error::{Error, Result};

const MAX_SIDE: u32 = 2000;
/// 4.5 MB once encoded as base64.
const MAX_BYTES: usize = 9 * 1024 * 1024 / 2 / 4 * 3;

pub(crate) fn format_of(head: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
    match image::guess_format(head).ok()? {
        // Text can begin with "BM" too, but not with these reserved zeros after it.
        Bmp => (head.get(6..10)? == [0; 4]).then_some(Bmp),
        format @ (Gif | Jpeg | Png | WebP) => Some(format),
        _ => None,
    }
}

/// `name` is for the message, should `bytes` be no image.
pub fn fit_picture(name: &str, bytes: &[u8]) -> Result<ImageData> {
    let unknown = || Error::Invalid(format!("{name} is not a PNG, JPEG, GIF, WebP or BMP image"));
    fit(name, bytes, format_of(bytes).ok_or_else(unknown)?)
}

pub(crate) fn fit(path: &str, bytes: &[u8], format: ImageFormat) -> Result<ImageData> {
    shrink(bytes, format)
        .map_err(|cause| Error::Invalid(format!("{path} cannot be read as an image: {cause}")))
}

fn shrink(bytes: &[u8], format: ImageFormat) -> ImageResult<ImageData> {
    let reader = || ImageReader::with_format(Cursor::new(bytes), format);
    let orientation = reader().into_decoder()?.orientation()?;
    // Decoded even when it fits: a provider rejects the whole conversation over a broken image.
    let mut image = reader().decode()?;
    image.apply_orientation(orientation);
    let longest = image.width().max(image.height());
    if longest <= MAX_SIDE && bytes.len() <= MAX_BYTES && format != ImageFormat::Bmp {
        return Ok(describe(&image, bytes, format));
    }
    let mut side = longest.min(MAX_SIDE);
    let mut format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    loop {
        let mut small = if side < longest { image.thumbnail(side, side) } else { image.clone() };
        if format == ImageFormat::Jpeg {
            small = small.into_rgb8().into();
        }
        let mut encoded = Cursor::new(Vec::new());
        small.write_to(&mut encoded, format)?;
        if encoded.get_ref().len() <= MAX_BYTES {
            return Ok(describe(&small, encoded.get_ref(), format));
        }
        match format {
            ImageFormat::Jpeg => side /= 2,
            _ => format = ImageFormat::Jpeg,
        }
    }
}

fn describe(image: &DynamicImage, bytes: &[u8], format: ImageFormat) -> ImageData {
    ImageData {
        mime_type: format.to_mime_type().to_owned(),
        base64: STANDARD.encode(bytes),
        width: image.width(),
        height: image.height(),
    }
}
