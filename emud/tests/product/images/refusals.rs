//! Faulty images and settings are refused, with their place, before anything starts.

use std::fs;

use super::builder::{Builder, Layer};
use super::{count, user_desk};
use crate::desk::Desk;

/// `settings` are those of a node, on the file's second line.
#[track_caller]
fn refuses(desk: &Desk, settings: &str, cause: &str) {
    desk.up(&format!("nodes:\n  n: {{{settings}}}"))
        .exits(2)
        .complains(cause)
        .complains("test.yaml:2:");
    assert!(!desk.path("out").exists());
    desk.emud("check test.yaml").exits(2).complains(cause);
}

#[test]
fn a_faulty_image_is_refused_and_leaves_nothing_in_the_cache() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder { architecture: "mips64le", ..Builder::app() }.save(&desk.path("other.tar"));
    refuses(&desk, "image: other.tar", "it is for linux/mips64le");

    Builder::app().save(&desk.path("app.tar"));
    let mut bytes = fs::read(desk.path("app.tar")).unwrap();
    fs::write(desk.path("short.tar"), &bytes[..bytes.len() / 2]).unwrap();
    refuses(&desk, "image: short.tar", "it ends within `0/layer.tar`");
    bytes[100_000] ^= 1;
    fs::write(desk.path("flipped.tar"), &bytes).unwrap();
    refuses(&desk, "image: flipped.tar", "layer 1 of 2 is damaged");

    let mut escaping = Builder::app();
    escaping.layers.push(Layer::new().file("../../../../../outside", "", 0o644).finish());
    escaping.save(&desk.path("escaping.tar"));
    refuses(&desk, "image: escaping.tar", "leads out of the image");
    assert!(!desk.path("outside").exists());

    let mut stranger = Builder::app();
    stranger.config["User"] = "bob".into();
    stranger.save(&desk.path("stranger.tar"));
    refuses(&desk, "image: stranger.tar", "its user `bob` is not in its /etc/passwd");
    refuses(&desk, "image: test.yaml", "not a tar archive");
    refuses(&desk, "image: ap.tar", "there is no file or folder `ap.tar`");
    assert_eq!([count(&desk, ".cache/images"), count(&desk, ".cache/scratch")], [0, 0]);

    // A sound copy in the cache is no reason to take a damaged file.
    desk.emud("image pull app.tar").exits(0);
    refuses(&desk, "image: flipped.tar", "layer 1 of 2 is damaged");
    desk.emud("image remove --all").exits(0);
}

#[test]
fn what_a_node_could_not_run_or_mount_is_refused() {
    let Some(desk) = user_desk(false, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    // The start of a program for IBM Z.
    let foreign = b"\x7fELF\x02\x02\x01\0\0\0\0\0\0\0\0\0\0\x02\0\x16";
    let layer = Layer::new().file("foreign", foreign, 0o755).file("script", "#!/bin/bash\n", 0o755);
    Builder { layers: vec![layer.finish()], ..Builder::busybox() }.save(&desk.path("bare.tar"));
    for (settings, cause) in [
        ("image: bare.tar", "there is nothing to run"),
        ("image: bare.tar, command: [ls]", "no executable program `ls` in the image"),
        ("image: bare.tar, command: /script", "needs the interpreter \"/bin/bash\""),
        ("image: bare.tar, command: /foreign", "it is for linux/s390x"),
        ("image: bare.tar, command: a | b", "the image has no `/bin/sh`"),
        ("image: app.tar, command: a; b", "handed to the entry point `/entry`"),
        ("image: app.tar, directory: /nowhere", "the image has no folder `/nowhere`"),
        ("image: app.tar, volumes: [./site:/site]", "there is no file or folder `./site`"),
        ("image: app.tar, volumes: [/srv]", "a volume takes a path on the host"),
        ("image: app.tar, volumes: [.:/a:r]", "a volume is `ro` or `rw`"),
        ("image: app.tar, volumes: [.:/proc/x]", "needs its own `/proc/x`"),
        ("image: app.tar, volumes: [.:/entry]", "is a file, and this is a folder"),
        ("image: app.tar, volumes: [.:/a, .:/a/]", "a volume at `/a` already"),
        ("image: app.tar, private: [/run]", "`private` has no effect"),
        ("command: ls, volumes: [.:/a]", "`volumes` has no effect"),
        ("command: ls, entrypoint: env", "`entrypoint` has no effect"),
    ] {
        refuses(&desk, settings, cause);
    }
}
