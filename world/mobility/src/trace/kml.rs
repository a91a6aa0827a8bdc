//! KML, and the documents in a KMZ: tracks, and placemarks that have times.

mod placemarks;

use emud_world::{Fault, Moment, Numbers, Source, cite};

use self::placemarks::{Fix, Placemark, Span};
use super::axes::on_earth;
use super::draft::Draft;
use crate::Position;
use crate::xml::{Step, Tag, walk};

/// The element that is open at each depth, as far as it matters.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    /// A document or a folder.
    Container,
    Placemark,
    Name,
    Period,
    /// Whether it begins its period, and whether it ends it.
    Instant([bool; 2]),
    /// A point or a line.
    Shape,
    Coordinates,
    Track,
    When,
    Coord,
    Other,
}

/// A document, a folder or a placemark that is open.
#[derive(Default)]
struct Feature {
    /// Counted through the file.
    number: usize,
    name: String,
    /// Its own times, or else those of the feature around it.
    span: Span,
    shape: Vec<Position>,
    track: Vec<Fix>,
}

struct Reader<'a, 'b> {
    draft: &'a mut Draft<'b>,
    numbers: Numbers,
    path: Vec<Within>,
    features: Vec<Feature>,
    opened: usize,
    words: String,
    /// Those of the track that is open. It lists all its times, and all its places.
    whens: Vec<i64>,
    coords: Vec<Option<Position>>,
    placemarks: Vec<Placemark>,
}

pub(super) fn read(file: &str, documents: &[Source], draft: &mut Draft<'_>) -> Result<(), Fault> {
    let mut reader = Reader {
        numbers: draft.begin(file, 1),
        draft,
        path: Vec::new(),
        features: Vec::new(),
        opened: 0,
        words: String::new(),
        whens: Vec::new(),
        coords: Vec::new(),
        placemarks: Vec::new(),
    };
    for document in documents {
        walk(document.text()?, "kml", |_, step| reader.take(step))?;
    }
    placemarks::add(reader.placemarks, file, draft).map_err(|fault| fault.or_at(file, 1))
}

impl Reader<'_, '_> {
    fn take(&mut self, step: Step<'_>) -> Result<(), Fault> {
        use Within::{Coord, Coordinates, Instant, Name, When};
        match step {
            Step::Open(tag) => {
                let within = self.open(&tag);
                self.path.push(within);
            }
            Step::Words(more)
                if matches!(
                    self.path.last(),
                    Some(Name | Instant(_) | Coordinates | When | Coord)
                ) =>
            {
                self.words += more;
            }
            Step::Close => {
                let words = std::mem::take(&mut self.words);
                let within = self.path.pop().unwrap_or(Within::Other);
                self.close(within, words.trim())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, tag: &Tag<'_>) -> Within {
        use Within::*;
        let within = match self.path.last() {
            _ if tag.is("Document") || tag.is("Folder") => Container,
            _ if tag.is("Placemark") => Placemark,
            Some(Container | Placemark) if tag.is("name") => Name,
            Some(Container | Placemark) if tag.is("TimeStamp") || tag.is("TimeSpan") => Period,
            Some(Period) => Instant([!tag.is("end"), !tag.is("begin")]),
            _ if tag.is("Point") || tag.is("LineString") => Shape,
            Some(Shape) if tag.is("coordinates") => Coordinates,
            _ if tag.is("Track") => Track,
            Some(Track) if tag.is("when") => When,
            Some(Track) if tag.is("coord") => Coord,
            _ => Other,
        };
        if tag.is("NetworkLink") {
            self.draft.remarks.omit("did not follow network links");
        }
        if matches!(within, Container | Placemark) {
            let span = self.features.last().map(|outer| outer.span).unwrap_or_default();
            self.opened += 1;
            self.features.push(Feature { number: self.opened, span, ..Feature::default() });
        } else if let (Period, Some(feature)) = (within, self.features.last_mut()) {
            feature.span = Span::default();
        }
        within
    }

    fn close(&mut self, within: Within, words: &str) -> Result<(), Fault> {
        let Some(mut feature) = self.features.pop() else { return Ok(()) };
        match within {
            Within::Container => return Ok(()),
            Within::Placemark => {
                let Feature { name, span, shape, track, .. } = feature;
                // GPSBabel has each track's points in a folder of this name, within the track's own.
                let folder = self.features.iter().rfind(|outer| outer.name != "Points");
                let folder = folder.map(|outer| (outer.number, outer.name.clone()));
                let folder = folder.unwrap_or_default();
                self.placemarks.push(Placemark { name, folder, span, shape, track });
                return Ok(());
            }
            Within::Name => feature.name = words.chars().take(200).collect(),
            Within::Instant([begins, ends]) if !words.is_empty() => {
                let time = Some(instant(words)?);
                feature.span.begin = time.filter(|_| begins).or(feature.span.begin);
                feature.span.end = time.filter(|_| ends).or(feature.span.end);
            }
            Within::Coordinates => {
                let tuples = Vec::from_iter(words.split(',').map(str::trim)).join(",");
                for tuple in tuples.split_whitespace() {
                    feature.shape.extend(self.point(tuple)?);
                }
            }
            Within::When => self.whens.push(instant(words)?),
            // The standard has an empty one stand for a place that is not known.
            Within::Coord if words.is_empty() => self.coords.push(None),
            Within::Coord => {
                let point = self.point(words)?;
                self.coords.push(point);
            }
            Within::Track => self.close_track(&mut feature)?,
            _ => {}
        }
        self.features.push(feature);
        Ok(())
    }

    fn close_track(&mut self, feature: &mut Feature) -> Result<(), Fault> {
        let coords = self.coords.drain(..);
        if self.whens.is_empty() {
            feature.shape.extend(coords.flatten());
        } else if self.whens.len() == coords.len() {
            let fixes = self.whens.drain(..).zip(coords);
            feature.track.extend(fixes.filter_map(|(nanos, point)| Some((nanos, point?))));
        } else {
            let cause =
                format!("this track has {} times, but {} places", self.whens.len(), coords.len());
            return Err(Fault::new(cause));
        }
        Ok(())
    }

    /// Longitude, latitude and perhaps height.
    fn point(&mut self, text: &str) -> Result<Option<Position>, Fault> {
        let mut parts = text.split([',', ' ', '\t', '\r', '\n']).filter(|part| !part.is_empty());
        let [Some(east), Some(north), height, None] = [(); 4].map(|()| parts.next()) else {
            let cause =
                format!("{} is not a longitude, a latitude and perhaps a height", cite(text));
            return Err(Fault::new(cause));
        };
        let height = height.map(|height| self.numbers.read("height", height)).transpose()?;
        self.draft.count()?;
        let longitude = self.numbers.read("longitude", east)?;
        let point = on_earth(longitude, self.numbers.read("latitude", north)?, self.draft)?;
        Ok(point.map(|point| Position { point, height }))
    }
}

/// In nanoseconds since 1970.
fn instant(text: &str) -> Result<i64, Fault> {
    let moment = Moment::read(text).filter(|moment| moment.has_date() && moment.is_sure());
    moment.and_then(|moment| moment.nanos(emud_world::DayOrder::YearFirst)).ok_or_else(|| {
        Fault::new(format!("the time {} is no date", cite(text)))
            .help("write one such as `2024-03-02T14:30:00Z`")
    })
}
