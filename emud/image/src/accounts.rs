//! Finds an image's user in its own `/etc/passwd` and `/etc/group`.

use std::fs;
use std::path::Path;

use emud_host::program::User;
use emud_world::cite;

use crate::{Error, tree};

/// The rows of one of the two files, which may be missing.
fn table(root: &Path, name: &str) -> Vec<Vec<String>> {
    let file = tree::resolve(root, Path::new(name)).ok().map(|path| root.join(path));
    // Reading a pipe would never end.
    let bytes = file.filter(|file| file.is_file()).and_then(|file| fs::read(file).ok());
    let bytes = bytes.unwrap_or_default();
    let row = |line: &str| Vec::from_iter(line.trim().split(':').map(String::from));
    String::from_utf8_lossy(&bytes).lines().map(row).collect()
}

/// The kernel takes the highest number for "leave it as it is", which would be root.
fn id(text: &str) -> Option<u32> {
    text.parse().ok().filter(|id| *id != u32::MAX)
}

fn id_in(row: &[String], column: usize) -> Option<u32> {
    id(row.get(column)?)
}

/// The user that `USER` or `USER:GROUP` stands for, and its home folder.
pub(crate) fn find(root: &Path, written: &str) -> Result<(User, String), Error> {
    let (name, group) = written.split_once(':').unwrap_or((written, ""));
    let name = if name.is_empty() { "0" } else { name };
    let missing = |kind: &str, name: &str, file: &str| {
        Error::input(format!("its {kind} {} is not in its {file}", cite(name)))
    };
    let users = table(root, "/etc/passwd");
    let account = users.iter().find(|row| match id(name) {
        Some(uid) => id_in(row, 2) == Some(uid),
        None => row[0] == name,
    });
    let listed = |column| id_in(account?, column);
    let uid = id(name).or(listed(2)).or((name == "root").then_some(0));
    let uid = uid.ok_or_else(|| missing("user", name, "/etc/passwd"))?;

    let groups = table(root, "/etc/group");
    let gid = match group {
        "" => listed(3).unwrap_or(0),
        _ => id(group)
            .or_else(|| id_in(groups.iter().find(|row| row[0] == group)?, 2))
            .or((group == "root").then_some(0))
            .ok_or_else(|| missing("group", group, "/etc/group"))?,
    };
    let mut supplementary = vec![gid];
    // A group that is named takes the place of all the user's own.
    if let Some(account) = account.filter(|_| group.is_empty()) {
        let has_user = |row: &&Vec<String>| {
            row.get(3).is_some_and(|members| members.split(',').any(|it| it == account[0]))
        };
        let others = groups.iter().filter(has_user).filter_map(|row| id_in(row, 2));
        supplementary.extend(others.filter(|other| *other != gid));
    }
    let home = account.and_then(|row| row.get(5)).filter(|home| !home.is_empty());
    let home = home.map_or("/", String::as_str);
    Ok((User { uid, gid, groups: supplementary }, home.into()))
}
