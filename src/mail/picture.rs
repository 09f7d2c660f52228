//! PNG, JPEG and GIF files as grey levels on a white page, within the message's budget of pixels.
//!
//! A GIF file counts as its first frame. A wrong checksum is ignored, as some clients ignore it.

use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::limits::{Limit, MAX_IMAGE_PIXELS};

/// The modules along the smallest QR code.
pub(super) const MIN_SIDE: usize = 21;
/// What an image costs at the least, so that a swarm of tiny ones is bounded too.
const MIN_COST: u64 = 50_000;
/// What the PNG decoder may allocate besides the pixels.
const MAX_SCRATCH_BYTES: usize = 4 << 20;

/// Rows of grey levels.
pub(super) struct Picture {
    pub width: usize,
    pub grey: Vec<u8>,
}

/// Says, before any pixel is decoded, whether an image of this width and height is wanted.
type Admit<'a> = &'a mut dyn FnMut(usize, usize) -> bool;

/// Takes an image's pixels from the message's budget.
pub(super) fn spend(pixels: u64, budget: &mut u64) -> Result<(), Limit> {
    let left = budget.checked_sub(pixels.max(MIN_COST)).filter(|_| pixels <= MAX_IMAGE_PIXELS);
    *budget = left.ok_or(Limit::Pixels)?;
    Ok(())
}

/// `None` if the file cannot be decoded, or is too small to hold a code.
pub(super) fn decode(file: &[u8], budget: &mut u64) -> Result<Option<Picture>, Limit> {
    spend(0, budget)?;
    let mut spent = Ok(());
    let admit = &mut |width: usize, height: usize| {
        width.min(height) >= MIN_SIDE && {
            spent = spend(width as u64 * height as u64, budget);
            spent.is_ok()
        }
    };
    // The decoders assert on some damaged files, which must not cost the message its score.
    let picture = catch_unwind(AssertUnwindSafe(|| match file {
        [0x89, ..] => from_png(file, admit),
        [0xff, ..] => from_jpeg(file, admit),
        _ => from_gif(file, admit),
    }));
    spent.map(|()| picture.unwrap_or_default())
}

fn from_png(file: &[u8], admit: Admit<'_>) -> Option<Picture> {
    let limits = png::Limits { bytes: MAX_SCRATCH_BYTES };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(file), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.ignore_checksums(true);
    let header = decoder.read_header_info().ok()?;
    let width = header.width as usize;
    if !admit(width, header.height as usize) {
        return None;
    }
    if header.bit_depth != png::BitDepth::Eight || header.color_type != png::ColorType::Indexed {
        decoder.set_transformations(png::Transformations::normalize_to_color8());
    }
    let mut reader = decoder.read_info().ok()?;
    // The decoder would assert on a palette that ends in the middle of a colour.
    if reader.info().palette.as_ref().is_some_and(|palette| palette.len() % 3 != 0) {
        return None;
    }
    let mut samples = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut samples).ok()?;
    let grey = match frame.color_type {
        png::ColorType::Grayscale => samples,
        png::ColorType::GrayscaleAlpha => greys(&samples, |[y, alpha]| [y, y, y, alpha]),
        png::ColorType::Rgb => greys(&samples, opaque),
        png::ColorType::Rgba => greys(&samples, |pixel| pixel),
        png::ColorType::Indexed => {
            let png::Info { palette, trns, .. } = reader.info();
            let alpha = |index| *trns.as_ref().and_then(|alphas| alphas.get(index)).unwrap_or(&255);
            look_up(samples, palette.as_ref()?, alpha)
        }
    };
    Some(Picture { width, grey })
}

fn from_jpeg(file: &[u8], admit: Admit<'_>) -> Option<Picture> {
    let options = DecoderOptions::default().set_strict_mode(false);
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Cursor::new(file), options);
    decoder.decode_headers().ok()?;
    let (width, _) = decoder.dimensions().filter(|&(width, height)| admit(width, height))?;
    // The luma alone would be quicker, but it takes yellow for white.
    let is_grey = decoder.input_colorspace()? == ColorSpace::Luma;
    let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let samples = decoder.decode().ok()?;
    Some(Picture { width, grey: if is_grey { samples } else { greys(&samples, opaque) } })
}

fn from_gif(file: &[u8], admit: Admit<'_>) -> Option<Picture> {
    let mut decoder = gif::Decoder::new(file).ok()?;
    let frame = decoder.next_frame_info().ok()??;
    let (width, transparent) = (frame.width.into(), frame.transparent.map(usize::from));
    if !admit(width, frame.height.into()) {
        return None;
    }
    let mut indices = vec![0; decoder.buffer_size()];
    decoder.read_into_buffer(&mut indices).ok()?;
    let alpha = |index| if transparent == Some(index) { 0 } else { 255 };
    Some(Picture { width, grey: look_up(indices, decoder.palette().ok()?, alpha) })
}

/// Replaces each index into a palette of red, green and blue with its grey level.
fn look_up(mut indices: Vec<u8>, palette: &[u8], alpha: impl Fn(usize) -> u8) -> Vec<u8> {
    let levels: [u8; 256] = std::array::from_fn(|index| {
        let [red, green, blue] = *palette.as_chunks().0.get(index).unwrap_or(&[0; 3]);
        grey([red, green, blue, alpha(index)])
    });
    indices.iter_mut().for_each(|index| *index = levels[usize::from(*index)]);
    indices
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, 255]
}

fn greys<const N: usize>(samples: &[u8], rgba: impl Fn([u8; N]) -> [u8; 4]) -> Vec<u8> {
    samples.as_chunks().0.iter().map(|&pixel| grey(rgba(pixel))).collect()
}

/// Taking the channels from one word lets the compiler work on several pixels at once.
fn grey(rgba: [u8; 4]) -> u8 {
    let [red, green, blue, alpha] = [0, 8, 16, 24].map(|at| u32::from_le_bytes(rgba) >> at & 255);
    (255 - (((255 - (red + 2 * green + blue) / 4) * (alpha + 1)) >> 8)) as u8
}

#[cfg(test)]
mod tests {
    use image::{DynamicImage, ImageFormat, RgbaImage};

    use super::*;

    const WIDTH: u32 = 45;
    const PALETTE: [u8; 9] = [0, 0, 0, 255, 255, 255, 0, 0, 0];

    /// A PNG file of equal rows, in which the third colour is see-through.
    fn indexed(depth: png::BitDepth, palette: &[u8], row: &[u8]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH, 30);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_depth(depth);
        encoder.set_palette(palette);
        encoder.set_trns(&[255, 255, 0][..]);
        encoder.write_header().unwrap().write_image_data(&row.repeat(30)).unwrap();
        file
    }

    /// Left to right: black, white, and black that is see-through if the file can say so.
    fn stripe(x: u32) -> [u8; 4] {
        [[0, 0, 0, 255], [255; 4], [0; 4]][x as usize / 16]
    }

    fn stripes_in(file: &[u8]) -> [bool; 3] {
        let picture = decode(file, &mut MAX_IMAGE_PIXELS.clone()).unwrap().unwrap();
        assert_eq!((picture.width, picture.grey.len()), (WIDTH as usize, WIDTH as usize * 30));
        [8, 24, 40].map(|x| picture.grey[20 * picture.width + x] < 128)
    }

    #[test]
    fn every_kind_of_pixel_is_seen_on_a_white_page() {
        let rgba = DynamicImage::from(RgbaImage::from_fn(WIDTH, 30, |x, _| stripe(x).into()));
        for (image, format) in [
            (rgba.to_luma8().into(), ImageFormat::Jpeg),
            (rgba.to_rgb8().into(), ImageFormat::Jpeg),
            (rgba.to_luma8().into(), ImageFormat::Png),
            (rgba.to_luma_alpha8().into(), ImageFormat::Png),
            (rgba.to_rgb8().into(), ImageFormat::Png),
            (rgba.to_rgba16().into(), ImageFormat::Png),
            (rgba.clone(), ImageFormat::Png),
            (rgba, ImageFormat::Gif),
        ] {
            let mut file = Cursor::new(Vec::new());
            DynamicImage::write_to(&image, &mut file, format).unwrap();
            let expected = [true, false, !image.has_alpha()];
            assert_eq!(stripes_in(file.get_ref()), expected, "{format:?} {:?}", image.color());
        }
    }

    #[test]
    fn a_palette_keeps_its_transparency_at_any_depth() {
        for (depth, row) in [
            (png::BitDepth::Eight, (0..WIDTH).map(|x| x as u8 / 16).collect::<Vec<_>>()),
            (png::BitDepth::Four, (0..WIDTH.div_ceil(2)).map(|x| x as u8 / 8 * 0x11).collect()),
        ] {
            assert_eq!(stripes_in(&indexed(depth, &PALETTE, &row)), [true, false, false]);
        }
    }

    #[test]
    fn yellow_stands_out_from_white_in_a_jpeg() {
        let mut file = Cursor::new(Vec::new());
        let gold = image::RgbImage::from_pixel(WIDTH, 30, [255, 215, 0].into());
        gold.write_to(&mut file, ImageFormat::Jpeg).unwrap();
        let picture = decode(file.get_ref(), &mut MAX_IMAGE_PIXELS.clone()).unwrap().unwrap();
        assert!(picture.grey.iter().all(|&level| level < 180));
    }

    #[test]
    fn a_palette_cut_short_is_no_picture_and_a_wrong_checksum_no_obstacle() {
        let row = [0x11; WIDTH.div_ceil(2) as usize];
        let cut = indexed(png::BitDepth::Four, &PALETTE[..7], &row);
        assert!(decode(&cut, &mut MAX_IMAGE_PIXELS.clone()).unwrap().is_none());
        let mut damaged = indexed(png::BitDepth::Four, &PALETTE, &row);
        let header_checksum = 29;
        damaged[header_checksum] ^= 1;
        assert_eq!(stripes_in(&damaged), [false; 3]);
    }
}
