//! Images from a registry on loopback that asks for a password.

use std::fs::File;
use std::process::{Child, Command};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::builder::Builder;
use super::{log, user_desk};
use crate::desk::{Desk, wait_until};

struct Registry {
    process: Child,
    address: String,
}

impl Registry {
    fn start(desk: &Desk) -> Self {
        desk.shell("htpasswd -Bbc -C 4 passwords ann sesame").exits(0);
        let config = json!({
            "version": "0.1",
            "storage": {"inmemory": {}},
            "http": {"addr": "127.0.0.1:0"},
            "auth": {"htpasswd": {"realm": "test", "path": desk.path("passwords")}},
        });
        desk.write("registry.yaml", &config.to_string());
        let log = File::create(desk.path("registry.log")).unwrap();
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(desk.path("registry.yaml"));
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let mut registry = Self { process: command.spawn().unwrap(), address: String::new() };
        wait_until("the registry listens", || {
            let log = desk.read("registry.log");
            let address =
                log.split_once("listening on ").and_then(|(_, rest)| rest.split_once('"'));
            registry.address = address.unwrap_or_default().0.into();
            address.is_some()
        });
        registry
    }

    fn push(&self, desk: &Desk, colour: &str, flags: &str) {
        let mut image = Builder::app();
        image.config["Env"] = json!([format!("COLOUR={colour}")]);
        image.write_layout(&desk.path(colour));
        let target = format!("docker://{}/team/app:1", self.address);
        let flags = format!("--dest-tls-verify=false --dest-creds ann:sesame {flags}");
        desk.shell(&format!("skopeo copy {flags} oci:{colour} {target}")).exits(0);
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_private_image_is_pulled_with_the_users_credentials_and_then_needs_no_registry() {
    let Some(desk) = user_desk(true, &["skopeo", "docker-registry", "htpasswd"]) else { return };
    let registry = Registry::start(&desk);
    registry.push(&desk, "green", "--dest-compress-format zstd");
    let address = registry.address.clone();
    let name = format!("{address}/team/app:1");
    let scenario = format!("duration: 300ms\nnodes: {{n: {{image: '{name}'}}}}");
    desk.up(&scenario).exits(2).complains("test.yaml:2:").complains("docker login");
    desk.emud("check test.yaml").exits(0).complains("is not checked");
    desk.shell("PATH=/nowhere \"$EMUD\" up test.yaml").exits(3).complains("apt-get install skopeo");

    desk.shell("mkdir .docker").exits(0);
    let auths = json!({"auths": {&address: {"auth": STANDARD.encode("ann:sesame")}}});
    desk.write(".docker/config.json", &auths.to_string());
    desk.emud(&format!("image pull {address}/team/app:2")).exits(2).complains("does not have it");
    desk.up(&scenario).exits(0).complains("pulling");
    assert!(log(&desk, "n")[0].contains("green"));

    registry.push(&desk, "amber", "");
    let store = json!({"auths": {&address: {}}, "credsStore": "test"});
    desk.write(".docker/config.json", &store.to_string());
    let answer = json!({"Username": "ann", "Secret": "sesame"});
    desk.write("helper", &format!("#!/bin/sh\n[ \"$(cat)\" = {address} ] && echo '{answer}'\n"));
    desk.shell("install helper docker-credential-test").exits(0);
    desk.shell(&format!("PATH=$PWD:$PATH \"$EMUD\" image pull {name}")).exits(0);

    drop(registry);
    desk.emud("up test.yaml --out new").exits(0);
    assert!(desk.read("new/logs/n.log").contains("amber"));
    // The record names the image that it ran, whatever has become of the tag.
    desk.emud("up out/run.json --out old").exits(0);
    assert!(desk.read("old/logs/n.log").contains("green"));
    desk.emud("image remove --all").exits(0);
    desk.emud("up test.yaml --out none").exits(3).complains("cannot pull");
}
