//! Builds small images around the host's static BusyBox.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

const PROGRAMS: &str = "sh cat env grep hostname id ip ls mkdir mknod mount sleep stat touch";
const ENTRY_POINT: &str = r#"#!/bin/sh
printf '%s' "$(id -u):$(id -g) $(id -G) $PWD $HOME $COLOUR"; printf ' [%s]' "$@"; echo
"#;

pub(super) struct Builder {
    pub(super) layers: Vec<Vec<u8>>,
    pub(super) config: Value,
    pub(super) architecture: &'static str,
}

/// A tar archive in the making.
pub(super) struct Layer(tar::Builder<Vec<u8>>);

impl Layer {
    pub(super) fn new() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }

    fn add(mut self, name: &str, content: &[u8], mode: u32, edit: impl Fn(&mut Header)) -> Self {
        let mut header = Header::new_gnu();
        // Set by hand, since the tar crate refuses to write a name that leads outside.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_mode(mode);
        edit(&mut header);
        header.set_cksum();
        self.0.append(&header, content).unwrap();
        self
    }

    pub(super) fn file(self, name: &str, content: impl AsRef<[u8]>, mode: u32) -> Self {
        self.add(name, content.as_ref(), mode, |_| {})
    }

    /// The next file may use raw sockets, whoever runs it.
    pub(super) fn with_net_raw(mut self) -> Self {
        // Revision 2 and effective, then the permitted and the inheritable bits, low words first.
        let capabilities = [0x0200_0001_u32, 1 << 13, 0, 0, 0].map(u32::to_le_bytes).concat();
        let attribute = ("SCHILY.xattr.security.capability", &capabilities[..]);
        self.0.append_pax_extensions([attribute]).unwrap();
        self
    }

    fn link(self, name: &str, target: &str) -> Self {
        self.add(name, &[], 0o777, |header| {
            header.set_entry_type(EntryType::Symlink);
            header.set_link_name(target).unwrap();
        })
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.0.into_inner().unwrap()
    }
}

fn busybox() -> Vec<u8> {
    let path = emud_host::program_path();
    std::env::split_paths(&path).find_map(|it| fs::read(it.join("busybox")).ok()).unwrap()
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Builder {
    /// One that runs as root, and names no program.
    pub(super) fn busybox() -> Self {
        let mut base = Layer::new().file("usr/bin/busybox", busybox(), 0o755);
        base = base.link("bin", "usr/bin").file("tmp/", "", 0o1777);
        for program in PROGRAMS.split(' ') {
            base = base.link(&format!("bin/{program}"), "/bin/busybox");
        }
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        Self { layers: vec![base.finish()], config: json!({}), architecture }
    }

    /// One whose user prints the capabilities that a program's file has given it.
    pub(super) fn capable() -> Self {
        let mut image = Self::busybox();
        image.layers.push(Layer::new().with_net_raw().file("grep", busybox(), 0o755).finish());
        image.config = json!({"Cmd": ["/grep", "CapEff", "/proc/self/status"], "User": "1234"});
        image
    }

    /// One with a user of its own, whose entry point prints what it has been given.
    pub(super) fn app() -> Self {
        let mut image = Self::busybox();
        let layer = Layer::new()
            .file("etc/passwd", "root:x:0:0::/root:\napp:x:1234:2345::/home/app:\n", 0o644)
            .file("etc/group", "app:x:2345:\nradio:x:77:other,app\n", 0o644)
            .file("entry", ENTRY_POINT, 0o755)
            .add("srv/data", b"mine\n", 0o600, |header| {
                header.set_uid(1234);
                header.set_gid(2345);
            })
            .add("home/app/", b"", 0o700, |header| header.set_uid(1234))
            .file("home/app/.profile", "", 0o600);
        image.layers.push(layer.finish());
        image.config = json!({
            "Entrypoint": ["/entry"], "Cmd": ["default"], "Env": ["COLOUR=blue"],
            "User": "app", "WorkingDir": "/srv",
        });
        image
    }

    fn config_file(&self) -> Vec<u8> {
        let diff_ids = self.layers.iter().map(|layer| format!("sha256:{}", digest(layer)));
        let file = json!({
            "architecture": self.architecture, "os": "linux", "config": self.config,
            "rootfs": {"type": "layers", "diff_ids": Vec::from_iter(diff_ids)},
        });
        file.to_string().into()
    }

    pub(super) fn config_digest(&self) -> String {
        digest(&self.config_file())
    }

    /// As `docker save` did before Docker 25.
    pub(super) fn save(&self, path: &Path) {
        let config = format!("{}.json", self.config_digest());
        let names = Vec::from_iter((0..self.layers.len()).map(|at| format!("{at}/layer.tar")));
        let manifest = json!([{"Config": config, "RepoTags": ["app:latest"], "Layers": names}]);
        let mut archive = Layer::new().file(&config, self.config_file(), 0o644);
        for (name, layer) in names.iter().zip(&self.layers) {
            archive = archive.file(name, layer, 0o644);
        }
        let archive = archive.file("manifest.json", manifest.to_string(), 0o644).finish();
        std::io::Write::write_all(&mut File::create(path).unwrap(), &archive).unwrap();
    }

    pub(super) fn write_layout(&self, folder: &Path) {
        let blobs = folder.join("blobs/sha256");
        fs::create_dir_all(&blobs).unwrap();
        let blob = |kind: &str, bytes: &[u8]| {
            fs::write(blobs.join(digest(bytes)), bytes).unwrap();
            json!({
                "mediaType": format!("application/vnd.oci.image.{kind}"),
                "digest": format!("sha256:{}", digest(bytes)), "size": bytes.len(),
            })
        };
        let manifest = json!({
            "schemaVersion": 2, "config": blob("config.v1+json", &self.config_file()),
            "layers": Vec::from_iter(self.layers.iter().map(|it| blob("layer.v1.tar", it))),
        });
        let manifest = blob("manifest.v1+json", manifest.to_string().as_bytes());
        let index = json!({"schemaVersion": 2, "manifests": [manifest]});
        fs::write(folder.join("index.json"), index.to_string()).unwrap();
        fs::write(folder.join("oci-layout"), r#"{"imageLayoutVersion": "1.0.0"}"#).unwrap();
    }
}
