use std::io::Write;

use super::*;
use crate::platform::own_architecture;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// In two frames, with one to skip after each, as in `zstd:chunked`.
fn zstd(bytes: &[u8]) -> Vec<u8> {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};
    let skipped = b"\x50\x2a\x4d\x18\x03\0\0\0abc".to_vec();
    let frames = [&bytes[..700], &bytes[700..]];
    let frames =
        frames.map(|part| [compress_to_vec(part, CompressionLevel::Fastest), skipped.clone()]);
    frames.concat().concat()
}

#[test]
fn layers_are_read_plain_or_compressed_and_any_damage_is_found() {
    let layer = archive(&[file("a", &"x".repeat(2000))]);
    for stored in [layer.clone(), gzip(&layer), zstd(&layer)] {
        let workshop = Workshop::new();
        let short = &stored[..stored.len() / 2];
        workshop.index(&[workshop.manifest(own_architecture(), &[&layer], &[short])]);
        assert_refused(workshop.import("layout", None), "layer 1 of 1 is damaged");
        assert_eq!(listing(&workshop.path("images")), [""; 0]);

        workshop.index(&[workshop.manifest(own_architecture(), &[&layer], &[&stored])]);
        assert_eq!(
            fs::read(workshop.import("layout", None).unwrap().join("a")).unwrap().len(),
            2000
        );

        // The same content, but not the bytes that the manifest names.
        let blob = format!("layout/blobs/{}", digest::of(&stored).replace(':', "/"));
        fs::write(workshop.path(&blob), [gzip(&layer), gzip(b"")].concat()).unwrap();
        assert_refused(workshop.import("layout", None), "its digest is");
    }
}

#[test]
fn an_index_gives_the_image_for_this_processor() {
    let workshop = Workshop::new();
    let listed = |os: &str, architecture: &str| {
        let layer = archive(&[file("for", architecture)]);
        let mut descriptor = workshop.manifest(architecture, &[&layer], &[&layer]);
        descriptor["platform"] = json!({"os": os, "architecture": architecture});
        descriptor
    };
    let others =
        [listed("linux", "mips"), listed("windows", "amd64"), listed("unknown", "unknown")];
    workshop.index(&others);
    assert_refused(workshop.import("layout", None), "it is for linux/mips, windows/amd64, and");

    let absent =
        json!({"digest": digest::of(""), "platform": {"architecture": own_architecture()}});
    let all = [&others[..], &[absent, listed("linux", own_architecture())]].concat();
    workshop.index(&[workshop.blob(json!({"manifests": all}).to_string())]);
    let root = workshop.import("layout", None).unwrap();
    assert_eq!(listing(&root), [format!("for={}", own_architecture())]);
}

#[test]
fn an_old_docker_archive_may_be_compressed_hold_several_and_link_its_layers() {
    let workshop = Workshop::new();
    let one = archive(&[file("a", "1")]);
    let two = archive(&[file("a", "2")]);
    let configs = [&[&one[..]][..], &[&one, &two, &one]].map(|it| config(own_architecture(), it));
    let manifest = json!([
        {"Config": "c0", "RepoTags": ["team/base:latest"], "Layers": ["0/layer.tar"]},
        {"Config": "c1", "RepoTags": ["app:v2"], "Layers": ["0/layer.tar", "1.tar", "2/layer.tar"]},
    ]);
    let saved = archive(&[
        file("./0/layer.tar", &one),
        file("1.tar", &two),
        symlink("2/layer.tar", "../0/layer.tar"),
        file("c0", &configs[0]),
        file("c1", &configs[1]),
        file("manifest.json", &manifest.to_string()),
    ]);
    fs::write(workshop.path("saved"), zstd(&saved)).unwrap();
    assert_refused(workshop.import("saved", None), "several images");
    assert_refused(workshop.import("saved", Some("ase")), "no image of that name");
    for (tag, config) in ["base", "app:v2"].into_iter().zip(configs) {
        let root = workshop.import("saved", Some(tag)).unwrap();
        assert_eq!(listing(&root), ["a=1"]);
        assert!(root.to_str().unwrap().contains(digest::digits(&digest::of(config)).unwrap()));
    }
}

#[test]
fn a_new_docker_archive_is_read_by_its_index() {
    let workshop = Workshop::new();
    let layer = archive(&[file("a", "1")]);
    let mut manifest = workshop.manifest(own_architecture(), &[&layer], &[&gzip(&layer)]);
    manifest["annotations"] = json!({"io.containerd.image.name": "r.example/app:v2"});
    workshop.index(&[manifest]);
    fs::write(workshop.path("layout/manifest.json"), "[]").unwrap();
    let mut saved = tar::Builder::new(Vec::new());
    saved.append_dir_all(".", workshop.path("layout")).unwrap();
    fs::write(workshop.path("saved"), gzip(&saved.into_inner().unwrap())).unwrap();
    assert_eq!(listing(&workshop.import("saved", Some("v2")).unwrap()), ["a=1"]);
}

#[test]
fn a_plain_root_is_known_by_its_content_and_may_be_an_archive() {
    let workshop = Workshop::new();
    let exported = archive(&[file("etc/a", "1"), hard_link("b", "etc/a"), symlink("c", "/etc")]);
    fs::write(workshop.path("exported"), exported).unwrap();
    let root = workshop.import("exported", None).unwrap();
    let copy = workshop.import(root.to_str().unwrap(), None).unwrap();
    assert_eq!(listing(&copy).join(" "), "b=1 c->/etc etc/ etc/a=1");
    assert_eq!(workshop.import(copy.to_str().unwrap(), None).unwrap(), copy);
    fs::write(root.join("b"), "2").unwrap();
    assert_ne!(workshop.import(root.to_str().unwrap(), None).unwrap(), copy);
}

#[test]
fn a_digest_that_is_a_path_is_not_opened() {
    let workshop = Workshop::new();
    workshop.index(&[json!({"digest": "sha256:../../../index.json"})]);
    assert_refused(workshop.import("layout", None), "is not a SHA-256 digest");
}
