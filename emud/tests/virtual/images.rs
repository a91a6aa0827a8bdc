//! Container images in a guest.

#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/images/builder.rs"]
mod builder;

use self::builder::{Builder, Layer};
use crate::desk::Desk;
use crate::{build_refuser, desk_of_nobody, desk_with, log, with_copy_of_kernel};

const APP: &str = "
backend: virtual
duration: 1h
nodes:
  app: {image: app.tar, volumes: ['./shared:/shared:ro']}
events:
  - {at: 30m, node: app, run: 'cat data /shared/note; stat -c %u data; touch /tmp/x /emud/left'}";

fn runs_as_its_user(desk: &Desk) {
    Builder::app().save(&desk.path("app.tar"));
    desk.shell("mkdir shared; echo noted > shared/note").exits(0);
    desk.up(APP).exits(0);
    assert_eq!(
        log(desk, "app"),
        "1234:2345 2345 77 /srv /home/app blue [default]\nmine\nnoted\n1234\n"
    );
    assert!(desk.path("out/nodes/app/left").exists());
}

#[test]
fn an_image_has_its_user_its_owners_and_its_volumes() {
    let Some(desk) = desk_with(&["busybox"]) else { return };
    runs_as_its_user(&desk);
}

#[test]
fn so_it_has_for_an_ordinary_user_with_subordinate_ids() {
    let desk = Desk::new().of_user_with_ids(true).and_then(with_copy_of_kernel);
    let Some(desk) = desk else { return };
    runs_as_its_user(&desk);
}

#[test]
fn an_image_runs_on_a_host_that_forbids_user_namespaces() {
    let Some(desk) = desk_of_nobody() else { return };
    build_refuser(&desk);
    let mut image = Builder::busybox();
    image.layers.push(
        Layer::new().file("closed/", "", 0o555).file("closed/shadow", "secret\n", 0).finish(),
    );
    image.save(&desk.path("app.tar"));
    let node =
        "app: {image: app.tar, command: 'sleep 50; id -u; cat /closed/shadow; touch /closed/new'}";
    desk.write("s.yaml", &format!("backend: virtual\nnodes: {{{node}}}"));
    desk.shell("./refuse namespaces \"$EMUD\" up s.yaml --out out").exits(0);
    assert_eq!(log(&desk, "app"), "0\nsecret\n");
}

#[test]
fn an_images_files_and_volumes_look_the_same_from_another_folder_and_cache() {
    let listings = [(); 2].map(|()| {
        let desk = desk_with(&["busybox"])?;
        Builder::busybox().save(&desk.path("app.tar"));
        desk.shell("mkdir shared; echo noted > shared/note; echo set > conf").exits(0);
        let command = "stat -c \"%n %i %y\" /usr/bin/busybox /shared /shared/note /conf";
        let node = format!("app: {{image: app.tar, volumes: [./shared:/shared, ./conf:/conf], command: '{command}'}}");
        desk.up(&format!("backend: virtual\nnodes: {{{node}}}")).exits(0);
        Some(log(&desk, "app"))
    });
    assert_eq!(listings[0], listings[1]);
}

#[test]
fn to_fill_an_images_files_is_to_run_out_of_memory() {
    let Some(desk) = desk_with(&["busybox"]) else { return };
    Builder::busybox().save(&desk.path("app.tar"));
    let node = "app: {image: app.tar, command: 'cat /dev/zero > /big; :'}";
    let ran = desk.up(&format!("backend: virtual\nguest: {{memory: 128MiB}}\nnodes: {{{node}}}"));
    ran.exits(3).complains("guest.memory=256MiB");
}

#[test]
fn a_program_has_its_files_capabilities() {
    let Some(desk) = desk_with(&["busybox"]) else { return };
    Builder::capable().save(&desk.path("app.tar"));
    desk.up("backend: virtual\nnodes: {app: {image: app.tar}}").exits(0);
    assert_eq!(log(&desk, "app"), "CapEff:\t0000000000002000\n");
}

#[test]
fn an_image_sees_nothing_of_the_host_and_changes_neither_its_cache_nor_a_read_only_volume() {
    let Some(desk) = desk_with(&["busybox"]) else { return };
    Builder::busybox().save(&desk.path("app.tar"));
    desk.shell("mkdir shared").exits(0);
    let script = format!(
        "for path in {} /emud/program /emud/home /dev/.layers /mine; do [ ! -e $path ] || echo $path; done
        touch /mine; touch /shared/new 2>/dev/null || echo refused
        mount -t hostfs none /tmp 2>/dev/null || echo refused",
        desk.path("app.tar").display()
    );
    desk.write("shared/script", &script);
    let node =
        "app: {image: app.tar, volumes: ['./shared:/shared:ro'], command: sh /shared/script}";
    for _ in 0..2 {
        desk.up(&format!("backend: virtual\nnodes: {{{node}}}")).exits(0);
        assert_eq!(log(&desk, "app"), "refused\nrefused\n");
        std::fs::remove_dir_all(desk.path("out")).unwrap();
    }
}
