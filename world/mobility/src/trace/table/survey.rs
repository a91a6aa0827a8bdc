//! What the first rows of a table show about its columns.

use std::borrow::Cow;
use std::collections::BTreeSet;

use emud_world::{DayOrder, Moment, Numbers, Point, Record, Sheet, is_missing};

/// What most of a column's cells are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Numbers that are all written as whole ones.
    Whole,
    /// Whole numbers too, but some written as `7.0`, as numpy and pandas write ids.
    Round,
    Decimal,
    /// Dates, with or without a time of day.
    Date,
    Clock,
    /// Such as `POINT(1 2)`.
    Point,
    Word,
}

/// A column, or a date and the time of day beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) cell: usize,
    pub(super) clock: Option<usize>,
    pub(super) kind: Kind,
}

pub(super) struct Survey<'a> {
    pub(super) rows: &'a [Record<'static>],
    /// One for each column.
    pub(super) cells: Vec<Field>,
    /// The same, with each date joined to the time of day that follows it.
    pub(super) fields: Vec<Field>,
    pub(super) file: &'a str,
    pub(super) is_spaced: bool,
    numbers: &'a Numbers,
}

/// The two numbers of `POINT(1 2)`, `(1, 2)` or `1 2`.
pub(super) fn pair(text: &str) -> Option<[&str; 2]> {
    let inside = text
        .split_once(['(', '['])
        .map_or(text, |(_, inside)| inside.trim_end_matches([')', ']']))
        .trim();
    let (first, rest) =
        inside.split_once(char::is_whitespace).or_else(|| inside.split_once(','))?;
    Some([first, rest.split_whitespace().next()?].map(|number| number.trim_end_matches(',')))
}

/// The whole number that `7.0` or `7.00e+00` is. `7.000` may be seven thousand.
fn round(text: &str) -> Option<i64> {
    let number: f64 = text.replace(',', ".").parse().ok()?;
    let is_grouped = text.ends_with(",000") || text.ends_with(".000");
    (number.fract() == 0.0 && number.abs() < 1e15 && !is_grouped).then_some(number as i64)
}

fn kind_of(text: &str) -> Kind {
    match Moment::read(text) {
        Some(moment) if moment.has_date() => Kind::Date,
        Some(_) => Kind::Clock,
        None if text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) => {
            Kind::Whole
        }
        None if round(text).is_some() => Kind::Round,
        None if emud_world::is_number(text) => Kind::Decimal,
        None if text.ends_with(')')
            && pair(text).is_some_and(|both| both.into_iter().all(emud_world::is_number)) =>
        {
            Kind::Point
        }
        None => Kind::Word,
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(sheet: &'a Sheet<'_>, numbers: &'a Numbers) -> Self {
        const GLANCE: usize = 200;
        let rows = &sheet.sample[..];
        let mut widths: Vec<usize> = rows.iter().map(Record::width).collect();
        widths.sort_unstable();
        let field = |cell| {
            let texts = rows
                .iter()
                .map(|row| row.text(cell))
                .filter(|text| !text.is_empty() && !is_missing(text));
            let kinds: Vec<Kind> = texts.take(GLANCE).map(kind_of).collect();
            let count = |kind| kinds.iter().filter(|own| **own == kind).count();
            let number = [Kind::Decimal, Kind::Round]
                .into_iter()
                .find(|kind| count(*kind) > 0)
                .unwrap_or(Kind::Whole);
            let others =
                [Kind::Word, Kind::Date, Kind::Clock, Kind::Point].map(|kind| (count(kind), kind));
            let all = others
                .into_iter()
                .chain([(count(Kind::Whole) + count(Kind::Round) + count(Kind::Decimal), number)]);
            Field {
                cell,
                clock: None,
                kind: all.max_by_key(|(count, _)| *count).map_or(Kind::Word, |(_, kind)| kind),
            }
        };
        let cells: Vec<Field> = (0..widths[widths.len() / 2].min(4096)).map(field).collect();
        let mut fields = cells.clone();
        fields.dedup_by(|next, field| {
            let is_bare =
                || Moment::read(rows[0].text(field.cell)).is_none_or(|date| !date.has_clock());
            let joins = (field.kind, next.kind, field.clock) == (Kind::Date, Kind::Clock, None)
                && is_bare();
            if joins {
                field.clock = Some(next.cell);
            }
            joins
        });
        Self { rows, cells, fields, file: sheet.name(), is_spaced: sheet.is_spaced(), numbers }
    }

    /// The column at this place, even beyond the usual width.
    pub(super) fn cell(&self, cell: usize) -> Field {
        self.cells.get(cell).copied().unwrap_or(Field { cell, clock: None, kind: Kind::Word })
    }

    /// A field's text in each row, in two parts.
    pub(super) fn texts(&self, field: Field) -> impl Iterator<Item = [&'a str; 2]> + use<'a> {
        self.rows
            .iter()
            .map(move |row| [row.text(field.cell), field.clock.map_or("", |cell| row.text(cell))])
    }

    /// Its number in each row, or NaN.
    pub(super) fn values(&self, field: Field) -> Vec<f64> {
        self.each_value(field).collect()
    }

    /// The same one at a time, for tests that the first rows will most likely fail.
    pub(super) fn each_value(&self, field: Field) -> impl Iterator<Item = f64> + use<'a> {
        let mut numbers = self.numbers.clone();
        self.texts(field).map(move |[text, _]| numbers.read("", text).unwrap_or(f64::NAN))
    }

    /// Its time in each row, in seconds from whenever, or NaN.
    pub(super) fn seconds(&self, field: Field) -> Vec<f64> {
        let seconds = |[date, clock]: [&str; 2]| {
            let moment = if clock.is_empty() {
                Moment::read(date)
            } else {
                Moment::read_apart(date, clock)
            }?;
            DayOrder::ALL
                .into_iter()
                .find_map(|order| moment.nanos(order))
                .map(|nanos| (nanos / 1_000_000) as f64 / 1e3)
        };
        match field.kind {
            Kind::Date | Kind::Clock => {
                self.texts(field).map(|texts| seconds(texts).unwrap_or(f64::NAN)).collect()
            }
            _ => self.values(field),
        }
    }

    /// How many different rows there are, if only these fields are looked at.
    pub(super) fn variety(&self, fields: &[Field]) -> usize {
        let cells = || fields.iter().flat_map(|field| [Some(field.cell), field.clock]).flatten();
        let key = |row: &'a Record<'_>| Vec::from_iter(cells().map(|cell| row.text(cell)));
        self.rows.iter().map(key).collect::<BTreeSet<_>>().len()
    }

    /// Its pairs of numbers, from two fields or from both halves of one.
    pub(super) fn points(&self, [first, second]: [Field; 2]) -> Vec<Point> {
        let mut numbers = self.numbers.clone();
        let point = |row: &Record<'_>| {
            let texts = if first == second {
                pair(row.text(first.cell))
            } else {
                Some([row.text(first.cell), row.text(second.cell)])
            };
            let [x, y] =
                texts.unwrap_or_default().map(|text| numbers.read("", text).unwrap_or(f64::NAN));
            Point::new(x, y)
        };
        self.rows.iter().map(point).collect()
    }

    /// How far a node moves from one of its times to the next, on average, if these fields are right.
    pub(super) fn stride(
        &self,
        node: Option<Field>,
        time: Field,
        place: [Field; 2],
    ) -> Option<f64> {
        let nodes = self.rows.iter().map(|row| node.map(|node| node.id(row)));
        let mut rows: Vec<_> = nodes.zip(self.seconds(time)).zip(self.points(place)).collect();
        // A receiver without a fix writes zeros.
        let are_zeros_stray =
            rows.iter().filter(|(_, point)| *point == Point::default()).count() > 1;
        let is_fix = |point: &Point| !are_zeros_stray || *point != Point::default();
        rows.retain(|((_, time), point)| (time + point.x + point.y).is_finite() && is_fix(point));
        rows.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let steps =
            rows.windows(2).filter(|two| two[0].0.0 == two[1].0.0 && two[0].0.1 < two[1].0.1);
        let lengths: Vec<f64> = steps.map(|two| two[0].1.distance(two[1].1)).collect();
        (!lengths.is_empty()).then(|| lengths.iter().sum::<f64>() / lengths.len() as f64)
    }

    /// Whether its fixes are whole numbers, and too large for degrees or for degrees and minutes.
    pub(super) fn are_scaled_angles(&self, field: Field) -> bool {
        let mut fixes = self.each_value(field).filter(|value| value.abs() > 0.0).peekable();
        fixes.peek().is_some() && fixes.all(|value| value.fract() == 0.0 && value.abs() > 18_000.0)
    }

    /// Whether it can only be a time.
    pub(super) fn is_time(&self, field: Field) -> bool {
        let is_unix = |value: &f64| {
            [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (6e8 * unit..4e9 * unit).contains(value))
        };
        let is_mostly_unix =
            || self.each_value(field).filter(is_unix).nth(self.rows.len() / 2).is_some();
        matches!(field.kind, Kind::Date | Kind::Clock) || (field.is_number() && is_mostly_unix())
    }
}

impl Field {
    pub(super) fn is_number(self) -> bool {
        matches!(self.kind, Kind::Whole | Kind::Round | Kind::Decimal)
    }

    pub(super) fn is_whole(self) -> bool {
        matches!(self.kind, Kind::Whole | Kind::Round)
    }

    /// Its value in a row, as a node's id.
    #[inline]
    pub(super) fn id<'r>(self, row: &'r Record<'_>) -> Cow<'r, str> {
        let text = row.text(self.cell);
        let number = Some(text).filter(|_| self.kind == Kind::Round).and_then(round);
        number.map_or(text.into(), |number| number.to_string().into())
    }

    pub(super) fn may_be_id(self) -> bool {
        self.is_whole() || self.kind == Kind::Word
    }

    pub(super) fn may_be_time(self) -> bool {
        !matches!(self.kind, Kind::Point | Kind::Word)
    }
}
