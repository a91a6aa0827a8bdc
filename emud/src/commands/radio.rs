//! `emud radio list`.

use emud_host::{Block, Radio};
use emud_runner::status::{Error, Status};
use emud_world::printable;
use serde_json::json;

use crate::terminal;

const HEADINGS: [&str; 8] =
    ["PHY", "INTERFACE", "ADDRESS", "DRIVER", "AD-HOC", "MESH", "MHZ", "STATE"];

pub(crate) fn radio_list(as_json: bool) -> Result<Status, Error> {
    // A kernel without Wi-Fi has no cards, which is an answer and no failure.
    let radios = emud_host::radios().inspect_err(|lack| terminal::tell(lack)).unwrap_or_default();
    if as_json {
        terminal::print(format_args!(
            "{:#}",
            json!(radios.iter().map(record).collect::<Vec<_>>())
        ))?;
    } else if radios.is_empty() {
        terminal::print("There are no Wi-Fi cards here.")?;
    } else {
        let rows: Vec<_> =
            [HEADINGS.map(String::from)].into_iter().chain(radios.iter().map(row)).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        for row in &rows {
            let pad = |(column, cell)| format!("{cell:0$}", width(column).unwrap_or(0));
            let cells: Vec<String> = row.iter().enumerate().map(pad).collect();
            terminal::print(cells.join("  ").trim_end())?;
        }
        radios.iter().filter_map(|radio| radio.check_alone().err()).for_each(terminal::tell);
    }
    Ok(Status::Success)
}

fn record(radio: &Radio) -> serde_json::Value {
    let interfaces = radio.interfaces().map(|(name, mac)| json!({"name": name, "mac": mac}));
    json!({
        "phy": radio.name,
        "interfaces": interfaces.collect::<Vec<_>>(),
        "driver": radio.driver,
        "ad_hoc": radio.does_ad_hoc,
        "mesh": radio.does_mesh,
        "frequencies": radio.frequencies().collect::<Vec<_>>(),
        "blocked": radio.block.is_some(),
        "default_route": radio.carries_default_route,
        "usable": radio.check_alone().is_ok(),
    })
}

fn row(radio: &Radio) -> [String; 8] {
    let (interface, mac) = radio.interfaces().next().unwrap_or(("-", "-".into()));
    let allowed: Vec<u32> = radio.frequencies().collect();
    let bands = allowed.chunk_by(|a, b| a.abs_diff(*b) < 500);
    let bands: Vec<_> = bands.map(|band| format!("{}-{}", band[0], band[band.len() - 1])).collect();
    let state = match (radio.block, &radio.ssid) {
        (Some(Block::Hard), _) => "blocked by a switch".into(),
        (Some(Block::Soft), _) => "blocked".into(),
        _ if radio.carries_default_route => "carries the default route".into(),
        (_, Some(ssid)) => format!("in the network {ssid}"),
        _ if radio.check_alone().is_err() => "unusable".into(),
        _ => "free".into(),
    };
    let driver = radio.driver.as_deref().unwrap_or("-");
    let [ad_hoc, mesh] =
        [radio.does_ad_hoc, radio.does_mesh].map(|does| if does { "yes" } else { "no" });
    [&*radio.name, interface, &mac, driver, ad_hoc, mesh, &bands.join(","), &state].map(printable)
}
