//! What the way that the program is linked costs each node.

use std::collections::BTreeSet;

use crate::desk::desk_with;

const PAGE: u64 = 4096;

#[test]
fn the_loader_writes_to_few_pages() {
    let Some(desk) = desk_with(&["readelf"]) else { return };
    let relocations = desk.shell("readelf --relocs --wide $EMUD").exits(0).stdout();
    let addresses = relocations
        .lines()
        .filter_map(|line| u64::from_str_radix(line.split(' ').next()?, 16).ok());
    let pages = BTreeSet::from_iter(addresses.map(|address| address / PAGE));
    assert!((1..=8).contains(&pages.len()), "{pages:x?}");
}
