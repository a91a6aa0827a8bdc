//! A drawing as a one-page PDF, with the glyphs that it uses embedded.

use std::collections::BTreeMap;

use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str, TextStr};
use subsetter::GlyphRemapper;

use super::drawing::{Anchor, Colour, Drawing, Path, Text};
use super::font::{self, FACE};

const FONT: Name<'_> = Name(b"F");
/// The six letters mark a subset.
const FONT_NAME: Name<'_> = Name(b"EMUDAA+DejaVuSansCondensed");
const IDENTITY: SystemInfo<'_> =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

/// The glyphs that have been used, by their numbers in the subset.
struct Glyphs {
    subset: GlyphRemapper,
    characters: BTreeMap<u16, char>,
}

impl Drawing {
    pub(crate) fn to_pdf(&self) -> Vec<u8> {
        let [width, height] = self.size.map(|length| length as f32);
        let mut glyphs = Glyphs { subset: GlyphRemapper::new(), characters: BTreeMap::new() };
        let mut content = Content::new();
        // A drawing counts downwards, and a page upwards.
        content
            .transform([1.0, 0.0, 0.0, -1.0, 0.0, height])
            .set_line_join(LineJoinStyle::RoundJoin);
        for path in &self.paths {
            stroke(&mut content, path);
        }
        content.set_fill_gray(0.0);
        for text in &self.texts {
            write(&mut content, text, &mut glyphs);
        }

        let [catalog, pages, page, contents, information, font] = [1, 2, 3, 4, 5, 6].map(Ref::new);
        let mut pdf = Pdf::new();
        pdf.set_version(1, 4);
        pdf.catalog(catalog).pages(pages);
        pdf.pages(pages).kids([page]).count(1);
        let mut sheet = pdf.page(page);
        sheet.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(contents);
        sheet.resources().fonts().pair(FONT, font);
        sheet.finish();
        pdf.stream(contents, &content.finish());
        pdf.document_info(information).title(TextStr(&self.title)).producer(TextStr("emud"));
        embed(&mut pdf, font, &glyphs);
        pdf.finish()
    }
}

fn channels(colour: Colour) -> [f32; 3] {
    let [_, channels @ ..] = u32::from_str_radix(&colour[1..], 16).unwrap_or(0).to_be_bytes();
    channels.map(|channel| f32::from(channel) / 255.0)
}

fn stroke(content: &mut Content, Path { points, colour, width, dashes, fill, .. }: &Path) {
    let [red, green, blue] = channels(colour);
    content.set_stroke_rgb(red, green, blue).set_line_width(*width as f32);
    content.set_dash_pattern(dashes.iter().map(|length| *length as f32), 0.0);
    if let Some([red, green, blue]) = fill.map(channels) {
        content.set_fill_rgb(red, green, blue);
    }
    for (number, [x, y]) in points.iter().map(|point| point.map(|n| n as f32)).enumerate() {
        if number == 0 {
            content.move_to(x, y)
        } else {
            content.line_to(x, y)
        };
    }
    if fill.is_some() {
        content.close_fill_nonzero_and_stroke()
    } else {
        content.stroke()
    };
}

fn write(content: &mut Content, text: &Text, glyphs: &mut Glyphs) {
    let before = match text.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => 0.5,
        Anchor::End => 1.0,
    };
    let back = (before * font::width(&text.content, text.size)) as f32;
    let [x, y] = text.at.map(|n| n as f32);
    let matrix = if text.is_rotated {
        [0.0, -1.0, -1.0, 0.0, x, y + back]
    } else {
        [1.0, 0.0, 0.0, -1.0, x - back, y]
    };
    let mut codes = Vec::new();
    for character in text.content.chars() {
        let code = glyphs.subset.remap(font::glyph(character).0);
        glyphs.characters.entry(code).or_insert(character);
        codes.extend(code.to_be_bytes());
    }
    content.begin_text().set_font(FONT, text.size as f32).set_text_matrix(matrix);
    content.show(Str(&codes)).end_text();
}

/// Writes the font as the object `font`, and its parts as the next few.
fn embed(pdf: &mut Pdf, font: Ref, Glyphs { subset, characters }: &Glyphs) {
    let [descendant, descriptor, file, unicode] = [1, 2, 3, 4].map(|n| Ref::new(font.get() + n));
    let thousandths = |length: i16| (font::ems(length) * 1000.0) as f32;
    pdf.type0_font(font)
        .base_font(FONT_NAME)
        .encoding_predefined(Name(b"Identity-H"))
        .descendant_font(descendant)
        .to_unicode(unicode);
    let advances = subset.remapped_gids().map(|old| font::advance(ttf_parser::GlyphId(old)));
    pdf.cid_font(descendant)
        .subtype(CidFontType::Type2)
        .base_font(FONT_NAME)
        .system_info(IDENTITY)
        .font_descriptor(descriptor)
        .cid_to_gid_map_predefined(Name(b"Identity"))
        .widths()
        .consecutive(0, advances.map(|advance| (advance * 1000.0) as f32));
    let bounds = FACE.global_bounding_box();
    let [left, low, right, high] =
        [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(thousandths);
    pdf.font_descriptor(descriptor)
        .name(FONT_NAME)
        .flags(FontFlags::SYMBOLIC)
        .bbox(Rect::new(left, low, right, high))
        .italic_angle(0.0)
        .ascent(thousandths(FACE.ascender()))
        .descent(thousandths(FACE.descender()))
        .cap_height(thousandths(FACE.capital_height().unwrap_or(FACE.ascender())))
        .stem_v(80.0)
        .font_file2(file);
    let bytes = subsetter::subset(font::file(), 0, subset).expect("the built-in font is whole");
    pdf.stream(file, &bytes).pair(Name(b"Length1"), bytes.len() as i32);
    let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
    for (code, character) in characters {
        map.pair(*code, *character);
    }
    pdf.cmap(unicode, &map.finish());
}
