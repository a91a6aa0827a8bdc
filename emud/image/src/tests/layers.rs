use std::os::unix::fs::MetadataExt;

use super::*;
use crate::accounts;

#[test]
fn whiteouts_hide_what_earlier_layers_have_wherever_they_stand_in_their_own() {
    let workshop = Workshop::new();
    let lower = [
        file("gone", "1"),
        file("tree/deep/old", "2"),
        file("opaque/old", "3"),
        file("opaque/both/old", "4"),
        file("merged/old", "5"),
    ];
    let upper = [
        file(".wh.gone", ""),
        file("./.wh.tree", ""),
        file("opaque/both/new", "6"),
        file("opaque/.wh..wh..opq", ""),
        file("opaque/late", "7"),
        folder("merged"),
        file("merged/new", "8"),
        file("merged/.wh.new", ""),
        file(".wh.never-there", ""),
    ];
    let root = workshop.import_layers(&[&lower, &upper]).unwrap();
    assert_eq!(
        listing(&root).join(" "),
        "merged/ merged/new=8 merged/old=5 opaque/ opaque/both/ opaque/both/new=6 opaque/late=7"
    );
}

#[test]
fn an_entry_replaces_one_of_any_kind_and_leaves_its_other_names_alone() {
    let workshop = Workshop::new();
    let lower = [
        file("a", "1"),
        hard_link("b", "a"),
        file("was-folder/x", "2"),
        file("was-file", "3"),
        symlink("was-link", "b"),
        file("was-plain", "4"),
    ];
    let upper = [
        file("a", "5"),
        hard_link("c", "/b"),
        file("was-folder", "6"),
        folder("was-file"),
        file("was-link", "7"),
        (EntryType::Block, "was-plain", &[]),
    ];
    let root = workshop.import_layers(&[&lower, &upper]).unwrap();
    assert_eq!(listing(&root).join(" "), "a=5 b=1 c=1 was-file/ was-folder=6 was-link=7");
    let [b, c, folder] = ["b", "c", "was-file"].map(|name| root.join(name).metadata().unwrap());
    assert_eq!(b.ino(), c.ino());
    assert_eq!((b.mode() & 0o7777, b.mtime(), folder.mtime()), (0o750, 1_000_000, 1_000_000));
}

#[test]
fn no_link_leads_a_layer_out_of_its_root() {
    let workshop = Workshop::new();
    let outside = workshop.path("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("kept"), "kept").unwrap();
    let before = outside.metadata().unwrap();
    let absolute = outside.to_str().unwrap();
    let kept = format!("{absolute}/kept");
    let written = format!("{absolute}/by-name");
    let links =
        [symlink("abs", absolute), symlink("rel", "../../../outside"), symlink("one", &kept)];
    let attacks = [
        file("abs/.wh.kept", ""),
        file("rel/.wh..wh..opq", ""),
        file("abs/by-absolute-link", ""),
        file("rel/by-relative-link", ""),
        file(&written, ""),
        hard_link("second", "one"),
        file("second", "changed"),
        file("one", "changed"),
        folder("abs"),
    ];
    let root = workshop.import_layers(&[&links, &attacks]).unwrap();
    assert!(root.join("outside/by-relative-link").exists());
    assert!(root.join(&written[1..]).with_file_name("by-absolute-link").exists());

    for (entry, cause) in [
        (file("../../../outside/x", ""), "leads out of the image"),
        (file("a/.wh...", ""), "leads out of the image"),
        (hard_link("x", "../../../outside/kept"), "leads out of the image"),
        (hard_link("x", &kept), "No such file"),
        (hard_link("x", "abs/kept"), "No such file"),
        (symlink(".", absolute), "the root has to be a folder"),
        (file("loop/x", ""), "Too many levels"),
    ] {
        assert_refused(workshop.import_layers(&[&links, &[symlink("loop", "loop"), entry]]), cause);
    }
    assert_eq!(listing(&outside), ["kept=kept"]);
    assert_eq!(outside.join("kept").metadata().unwrap().nlink(), 1);
    let after = outside.metadata().unwrap();
    assert_eq!((after.mode(), after.mtime()), (before.mode(), before.mtime()));
}

#[test]
fn a_user_is_found_by_name_or_number_in_the_images_own_files() {
    let workshop = Workshop::new();
    let files = [
        file("real", "# users\r\nann:x:10:20::/home/ann:/bin/sh\r\nbroken\n"),
        symlink("etc/passwd", "/real"),
        file("etc/group", "staff:x:30:bob,ann\nanne:x:40:anne\n"),
    ];
    let root = workshop.import_layers(&[&files]).unwrap();
    let find = |written| {
        let (user, home) = accounts::find(&root, written).ok()?;
        Some(format!("{}:{} {:?} {home}", user.uid, user.gid, user.groups))
    };
    assert_eq!(find("").unwrap(), "0:0 [0] /");
    assert_eq!(find("ann").unwrap(), "10:20 [20, 30] /home/ann");
    assert_eq!(find("10").unwrap(), "10:20 [20, 30] /home/ann");
    assert_eq!(find("ann:anne").unwrap(), "10:40 [40] /home/ann");
    assert_eq!(find("65532:7").unwrap(), "65532:7 [7] /");
    assert_eq!(["bob", "ann:wheel", "broken", "4294967295"].map(find), [None, None, None, None]);
}
