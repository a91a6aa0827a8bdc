//! Adds live events to `run.json` as they come, at a cost that does not grow with their number.
//!
//! The list of events is put last in the file, and blank space is kept before its end. An event is
//! written into that space, within one page, which the kernel writes whole or not at all. So the
//! file is valid whenever the run is killed, and a full disk spoils nothing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use emud_world::Time;
use serde_json::{Map, Value};

use crate::files::RUN;
use crate::store;

const PAGE: usize = 4096;
const LEAST_ROOM: usize = 16 * PAGE;
/// What goes before each event.
const INDENT: &str = "\n      ";

/// The `run.json` of a run that is going on.
pub struct RunFile {
    folder: PathBuf,
    /// There is none until the first live event.
    room: Option<Room>,
}

/// The blank space after the last event, in bytes from the file's start.
struct Room {
    file: File,
    start: usize,
    end: usize,
}

impl RunFile {
    /// The one that has been written into this folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), room: None }
    }

    /// Records the settings of the nodes' kernels.
    pub fn add_sysctls(&mut self, sysctls: BTreeMap<String, String>) -> io::Result<()> {
        self.add("sysctls", Value::from_iter(sysctls))
    }

    /// Records the kernel that the nodes are in, if that is not the host's.
    pub fn add_guest_kernel(&mut self, kernel: String) -> io::Result<()> {
        self.add("guest_kernel", kernel.into())
    }

    /// Records the time of day at time 0, counted from 1970 in whole microseconds.
    pub fn add_epoch(&mut self, epoch: Duration) -> io::Result<()> {
        self.add("epoch", (epoch.as_micros() as f64 / 1e6).into())
    }

    fn add(&mut self, key: &str, value: Value) -> io::Result<()> {
        self.room = None;
        let mut record = self.read()?;
        record.insert(key.into(), value);
        store::write_json(&self.folder, RUN, serde_json::to_string_pretty(&record)?)
    }

    /// Lists an event last, and takes the `dropped` ones out of the list.
    pub fn add_event(&mut self, event: &Value, dropped: &[Value]) -> io::Result<()> {
        let Some(room) = self.room.as_mut().filter(|_| dropped.is_empty()) else {
            let mut record = self.read()?;
            let mut events = take_events(&mut record);
            if !dropped.is_empty() {
                name_asks(&mut events);
            }
            for event in dropped {
                // Of two that are alike, the later makes no sense first.
                if let Some(place) = events.iter().rposition(|listed| listed == event) {
                    events.remove(place);
                }
            }
            events.push(event.clone());
            return self.replace(head(record, &events)?);
        };
        let item = format!(",{INDENT}{event}");
        let fits_page = room.start % PAGE + item.len() <= PAGE;
        let start = if fits_page { room.start } else { room.start.next_multiple_of(PAGE) };
        if item.len() > PAGE || start + item.len() > room.end {
            let head = self.read_head()?;
            return self.replace(head + &item);
        }
        room.file.write_all_at(item.as_bytes(), start as u64)?;
        room.start = start + item.len();
        Ok(())
    }

    /// Gives the room up. `ended` is when a run that lasts `forever` was ended.
    pub fn finish(&mut self, ended: Option<Time>) -> io::Result<()> {
        let ended = ended.map(|time| format!("{}s", time.seconds()));
        let text = match (&self.room, ended) {
            (Some(_), ended) => self.read_head()? + &tail(ended),
            (None, Some(ended)) => {
                let mut record = self.read()?;
                record.insert("ended".into(), ended.into());
                serde_json::to_string_pretty(&record)?
            }
            (None, None) => return Ok(()),
        };
        self.room = None;
        store::write_json(&self.folder, RUN, text)
    }

    fn read(&self) -> io::Result<Map<String, Value>> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join(RUN))?)?)
    }

    /// The file up to the end of its last event.
    fn read_head(&self) -> io::Result<String> {
        let mut bytes = fs::read(self.folder.join(RUN))?;
        bytes.truncate(self.room.as_ref().map_or(0, |room| room.start));
        String::from_utf8(bytes).map_err(io::Error::other)
    }

    /// Writes the file anew, with room in proportion to its size, so that this is needed ever more seldom.
    fn replace(&mut self, head: String) -> io::Result<()> {
        let start = head.len();
        let room = start.max(LEAST_ROOM);
        store::write_json(&self.folder, RUN, head + &" ".repeat(room) + &tail(None))?;
        self.room = None;
        let file = File::options().write(true).open(self.folder.join(RUN))?;
        self.room = Some(Room { file, start, end: start + room });
        Ok(())
    }
}

/// An ask's default id goes by its place in the list, which is about to change.
fn name_asks(events: &mut [Value]) {
    for (index, event) in events.iter_mut().enumerate() {
        if event.get("ask").is_some() && event["id"].is_null() {
            event["id"] = format!("ask-{index}").into();
        }
    }
}

fn take_events(record: &mut Map<String, Value>) -> Vec<Value> {
    let scenario = record.get_mut("scenario").and_then(Value::as_object_mut);
    match scenario.and_then(|scenario| scenario.shift_remove("events")) {
        Some(Value::Array(events)) => events,
        _ => Vec::new(),
    }
}

/// A record that has no events, with these as the last thing in it, up to the end of the last.
fn head(mut record: Map<String, Value>, events: &[Value]) -> io::Result<String> {
    let mut scenario = record.shift_remove("scenario").unwrap_or_default();
    scenario["events"] = Value::Array(Vec::new());
    record.insert("scenario".into(), scenario);
    let mut text = serde_json::to_string_pretty(&record)?;
    text.truncate(text.rfind(']').unwrap_or_default());
    let items = Vec::from_iter(events.iter().map(|event| format!("{INDENT}{event}")));
    Ok(text + &items.join(","))
}

fn tail(ended: Option<String>) -> String {
    let ended = ended.map(|ended| format!(",\n  \"ended\": {}", Value::from(ended)));
    format!("\n    ]\n  }}{}\n}}", ended.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::RunRecord;

    #[test]
    fn an_ask_keeps_its_id_when_an_event_before_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let kill = json!({"at": "9s", "kill": "a"});
        let scenario = json!({"events": [kill, {"ask": {}}]});
        RunRecord { scenario, ..RunRecord::default() }.write(folder.path()).unwrap();
        RunFile::in_folder(folder.path()).add_event(&json!("live"), &[kill]).unwrap();
        let events = &RunRecord::read(folder.path()).unwrap().scenario["events"];
        assert_eq!(*events, json!([{"ask": {}, "id": "ask-1"}, "live"]));
    }

    #[test]
    fn the_file_is_whole_after_every_event_and_lists_them_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let mut expected = vec![json!({"at": "9s", "kill": "a"}), json!({"at": "9s", "kill": "b"})];
        let scenario = json!({"events": expected, "nodes": {"a": {"at": [0, 0]}}});
        RunRecord { scenario, ..RunRecord::default() }.write(folder.path()).unwrap();
        let listed = || RunRecord::read(folder.path()).unwrap().scenario["events"].clone();

        let mut file = RunFile::in_folder(folder.path());
        for number in 0..150 {
            let event = json!({"run": "é".repeat(number * number % 2300), "id": number});
            let dropped = if number == 70 { vec![expected.remove(0)] } else { Vec::new() };
            file.add_event(&event, &dropped).unwrap();
            expected.push(event);
            assert_eq!(listed(), json!(expected), "{number}");
        }
        file.finish(Some(Time::from_seconds(12.5))).unwrap();
        let record = file.read().unwrap();
        assert_eq!(listed(), json!(expected));
        assert_eq!(record["ended"], "12.5s");
        assert_eq!(record["scenario"]["nodes"], json!({"a": {"at": [0, 0]}}));
    }
}
