//! Cargo keeps the crates from importing each other in a circle. This does so for their modules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// By module, those beside it that it or any module inside it uses.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// Every path that a file names, less those in its tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn of(file: &Path) -> Vec<Vec<String>> {
        let mut paths = Self::default();
        paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        paths.0
    }

    fn add_use(&mut self, mut path: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_use(path, &step.tree);
            }
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.0.push(path);
            }
            syn::UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(path.clone(), tree);
                }
            }
            syn::UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

/// The paths in a file or a folder that start from the crate's root, without that start.
fn from_root(place: &Path, depth: usize) -> Vec<String> {
    if place.is_dir() {
        let entries = fs::read_dir(place).unwrap().map(|entry| entry.unwrap().path());
        return entries.flat_map(|entry| from_root(&entry, depth + 1)).collect();
    }
    let depth = depth - usize::from(place.ends_with("mod.rs"));
    let first_step = |path: Vec<String>| match path.iter().take_while(|it| *it == "super").count() {
        0 if path[0] == "crate" => path.get(1).cloned(),
        ups if ups == depth => path.get(ups).cloned(),
        _ => None,
    };
    Paths::of(place).into_iter().filter_map(first_step).collect()
}

fn imports(source: &Path) -> Imports {
    let exports = Paths::of(&source.join("lib.rs"));
    let mut imports = Imports::new();
    for entry in fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()) {
        let module = entry.file_stem().unwrap().to_string_lossy().into_owned();
        let home = |name: String| {
            let export = exports.iter().find(|path| path.len() > 1 && path.last() == Some(&name));
            let mut steps = export.into_iter().flatten();
            steps.find(|step| *step != "crate" && *step != "self").cloned().unwrap_or(name)
        };
        let used = from_root(&entry, 1).into_iter().map(home).filter(|used| *used != module);
        let used = Vec::from_iter(used);
        imports.entry(module).or_default().extend(used);
    }
    imports
}

/// What is left once every module has gone that uses none of the rest, or that none of them uses.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        let used = BTreeSet::from_iter(before.values().flatten());
        imports.retain(|module, own| {
            own.retain(|other| before.contains_key(other));
            !own.is_empty() && used.contains(module)
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_modules_of_the_controller_import_each_other_in_a_circle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = [".", "control", "engine", "linux", "virtual", "runner", "sim", "tracker"];
    let found = crates.map(|name| (name, circles(imports(&root.join(name).join("src")))));
    assert!(found.iter().all(|(_, circles)| circles.is_empty()), "{found:#?}");
}

#[test]
fn a_circle_is_found_through_exports_and_inner_modules() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir(source.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "pub use a::A;"),
        ("a.rs", "use super::{b::B, c};"),
        ("b/mod.rs", "use self::inner::B;"),
        ("b/inner.rs", "fn make() -> crate::A {}"),
        ("c.rs", ""),
    ] {
        fs::write(source.path().join(file), text).unwrap();
    }
    assert_eq!(Vec::from_iter(circles(imports(source.path())).into_keys()), ["a", "b"]);
}
