//! Traces whose right reading can be worked out on paper.

mod doubts;
mod formats;
mod linked;
mod properties;
mod recorded;
mod units;

use emud_world::{Fault, Point, Source, Time};

use super::{Options, Trace};

/// `settings` are JSON's keys and values.
fn read_files(files: &[(&str, &str)], settings: &str) -> Result<Trace, Fault> {
    let options: Options = serde_json::from_str(&format!("{{{settings}}}")).unwrap();
    let sources: Vec<_> = files.iter().map(|(name, text)| Source::new(*name, *text)).collect();
    Trace::read(&sources, &options, None)
}

#[track_caller]
fn read(text: &str, settings: &str) -> Trace {
    read_files(&[("trace.txt", text)], settings).unwrap_or_else(|fault| panic!("{fault}\n{text}"))
}

impl Trace {
    fn ids(&self) -> Vec<&str> {
        self.nodes.iter().map(|node| &*node.id).collect()
    }

    /// Where a node is, if it is present.
    fn at(&self, id: &str, seconds: f64) -> Option<Point> {
        let node = self.nodes.iter().find(|node| node.id == id)?;
        let time = Time::from_seconds(seconds);
        Some(node.trajectory.as_ref().filter(|_| node.presence.touches(time))?.position(time))
    }

    #[track_caller]
    fn apart(&self, [a, b]: [&str; 2], seconds: f64) -> f64 {
        self.at(a, seconds).unwrap().distance(self.at(b, seconds).unwrap())
    }

    /// As `1-2 20..60`.
    fn meetings(&self, range: Option<f64>) -> Vec<String> {
        let show = |contact: &emud_world::Contact| {
            let [a, b] = [contact.a, contact.b].map(|node| &self.nodes[node.index()].id);
            format!(
                "{a}-{b} {}..{}",
                contact.from.seconds().round(),
                contact.until.seconds().round()
            )
        };
        self.contacts(range).unwrap().iter().map(show).collect()
    }

    /// As `1>2 at 0: 25%`.
    fn losses(&self) -> Vec<String> {
        let show = |link: &crate::Link| {
            let [a, b] = [link.from, link.to].map(|node| &self.nodes[node.index()].id);
            let loss = link.quality.as_ref().and_then(|quality| quality.loss).unwrap_or_default();
            format!("{a}>{b} at {}: {loss}", link.stay.from.seconds())
        };
        self.links.iter().map(show).collect()
    }
}
