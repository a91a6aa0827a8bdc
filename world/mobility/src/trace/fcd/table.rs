//! The same data as a table, from SUMO itself or its `xml2csv.py`. Each kind of traveller has its
//! own columns.

use emud_world::{Fault, Record, Sheet};

use super::{KINDS, Recorder, Sample};
use crate::trace::draft::Draft;

const TIME: &str = "timestep_time";

/// The cells of one kind of traveller.
struct Cells {
    kind: &'static str,
    id: usize,
    x: usize,
    y: usize,
    z: Option<usize>,
    speed: Option<usize>,
}

pub(in crate::trace) fn is_header(line: &str) -> bool {
    let line = line.to_lowercase();
    line.contains(TIME) && KINDS.iter().any(|kind| line.contains(&format!("{kind}_x")))
}

pub(in crate::trace) fn read(sheet: Sheet<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = sheet.name();
    let find = |row: &Record<'_>, name: &str| {
        (0..row.width()).find(|cell| row.text(*cell).eq_ignore_ascii_case(name))
    };
    let header = sheet
        .above
        .iter()
        .chain(sheet.sample.first())
        .find_map(|row| Some((row, find(row, TIME)?)));
    let (header, time) =
        header.ok_or_else(|| Fault::new(format!("no column is called `{TIME}`")).or_at(file, 1))?;
    let mut kinds = Vec::new();
    for kind in KINDS {
        match ["id", "x", "y", "z", "speed"].map(|name| find(header, &format!("{kind}_{name}"))) {
            [Some(id), Some(x), Some(y), z, speed] => {
                kinds.push(Cells { kind, id, x, y, z, speed })
            }
            [None, None, None, ..] => {}
            _ => {
                let cause =
                    format!("a {kind} needs the columns `{kind}_id`, `{kind}_x` and `{kind}_y`");
                return Err(Fault::new(cause).or_at(file, header.line));
            }
        }
    }
    let header_line = header.line;
    let width = header.width();
    let numbers = sheet.numbers().with_mark(draft.options.decimal);
    draft.begin(file, header_line + 1);
    let mut recorder = Recorder::new(draft, numbers);
    sheet.each_row(|row| {
        if row.line <= header_line {
            return Ok(());
        } else if row.width() > width || (row.width() > 1 && row.span() < width) {
            let cause =
                format!("this row has {} values, but there are {} columns", row.span(), width);
            return Err(Fault::new(cause));
        }
        let now = recorder.step(row.text(time))?;
        for Cells { kind, id, x, y, z, speed } in &kinds {
            let [id, x, y] = [id, x, y].map(|cell| row.text(*cell));
            let [z, speed] = [z, speed]
                .map(|cell| cell.map(|cell| row.text(cell)).filter(|text| !text.is_empty()));
            if [id, x, y] != [""; 3] {
                recorder
                    .take(now, &Sample { is_vehicle: *kind == "vehicle", id, x, y, z, speed })?;
            }
        }
        Ok(())
    })?;
    recorder.finish().map_err(|fault| fault.or_at(file, header_line))
}
