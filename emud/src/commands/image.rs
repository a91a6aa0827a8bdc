//! `emud image`.

use emud_core::Unit;
use emud_image::{Cache, Description, Listing};
use emud_report::format_value;
use emud_runner::program::images;
use emud_runner::status::{Error, Status};
use emud_scenario::image::Source;
use emud_world::{Fault, printable};
use serde_json::{Value, json};

use crate::cli::image::Command;
use crate::terminal;

/// So many digits of a digest are shown, as Docker does.
const SHOWN_DIGITS: usize = 12;
/// Fewer might be a name.
const LEAST_DIGITS: usize = 6;

pub(crate) fn image(command: &Command) -> Result<Status, Error> {
    let cache = emud_linux::roles::open_image_cache()?;
    match command {
        Command::List { json } => list(&cache, *json)?,
        Command::Pull { images } => images.iter().try_for_each(|name| pull(&cache, name))?,
        Command::Remove { images, all } => remove(&cache, images, *all)?,
    }
    Ok(Status::Success)
}

fn digits(digest: &str) -> &str {
    digest.trim_start_matches("sha256:")
}

fn short_digest(description: &Description) -> String {
    digits(&description.digest).chars().take(SHOWN_DIGITS).collect()
}

fn list(cache: &Cache, as_json: bool) -> Result<(), Error> {
    let all = cache.list();
    if as_json {
        let entry = |Listing { description, names, .. }: &Listing| json!({"digest": description.digest, "bytes": description.bytes, "names": names});
        return terminal::print(format_args!("{:#}", Value::from_iter(all.iter().map(entry))));
    } else if all.is_empty() {
        let folder = Cache::location()?;
        return terminal::print(format_args!("there are no images in {}", folder.display()));
    }
    terminal::print(format_args!("{:SHOWN_DIGITS$}  {:>10}  NAMES", "DIGEST", "SIZE"))?;
    for Listing { description, names, .. } in &all {
        let size = format_value(description.bytes as f64, Unit::Bytes);
        let names = printable(&names.join(", "));
        terminal::print(format_args!("{}  {size:>10}  {names}", short_digest(description)))?;
    }
    Ok(())
}

fn pull(cache: &Cache, name: &str) -> Result<(), Error> {
    let source = Source::from_here(name)?;
    images::announce(&source);
    let image = cache.refresh(&source).map_err(|error| images::explain(error, name))?;
    terminal::print(&image.description.digest)
}

/// Whether `wanted` is one of its names, even that of a file which is gone, or starts its digest.
fn is_meant(listing: &Listing, wanted: &str) -> bool {
    let source = Source::from_here(wanted).map(|source| source.to_string()).ok();
    let path = std::path::absolute(wanted).map(|path| path.display().to_string()).ok();
    let start = digits(wanted);
    [source, path].iter().flatten().any(|name| listing.names.contains(name))
        || start.len() >= LEAST_DIGITS && digits(&listing.description.digest).starts_with(start)
}

fn remove(cache: &Cache, wanted: &[String], is_all: bool) -> Result<(), Error> {
    let all = cache.list();
    if let Some(unknown) = wanted.iter().find(|name| !all.iter().any(|it| is_meant(it, name))) {
        let fault = Fault::new(format!("there is no image `{unknown}` in the cache"));
        return Err(fault.help("`emud image list` shows those that are").into());
    }
    let mut in_use = Vec::new();
    for listing in all.iter().filter(|it| is_all || wanted.iter().any(|name| is_meant(it, name))) {
        let digest = short_digest(&listing.description);
        match cache.remove(listing)? {
            true => terminal::print(format_args!("removed {digest}"))?,
            false => in_use.push(digest),
        }
    }
    match in_use.is_empty() {
        true => Ok(()),
        false => Err(Error::Broke(format!("a run is using {}", in_use.join(", ")))),
    }
}
