//! The users and groups of a run: the caller as root, and any subordinate ids from 1 up.

use std::fs;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, User, fork, getegid, geteuid, getpid};
use serde::{Deserialize, Serialize};

use crate::HostError;
use crate::error::Attempt;
use crate::error::Facility::{Namespaces, Other};

/// The first id and how many there are.
type Range = (u32, u32);

/// The ids that exist in a user namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ids {
    /// Each line of its `uid_map`: the first id inside, the first outside, and how many.
    users: Vec<[u32; 3]>,
    groups: Vec<[u32; 3]>,
}

impl Ids {
    /// Those of the calling process.
    pub fn current() -> io::Result<Self> {
        let read = |name| match fs::read_to_string(format!("/proc/self/{name}")) {
            Ok(map) => Ok(map.lines().filter_map(map_line).collect()),
            // A kernel without user namespaces.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(vec![[0, 0, u32::MAX]]),
            Err(error) => Err(error),
        };
        Ok(Self { users: read("uid_map")?, groups: read("gid_map")? })
    }

    /// Those where no user namespace can be made. Every file is then the caller's.
    pub fn none() -> Self {
        Self { users: Vec::new(), groups: Vec::new() }
    }

    /// Whether a process or a file can have this user.
    pub fn has_user(&self, uid: u32) -> bool {
        is_mapped(&self.users, uid)
    }

    /// Whether a process or a file can have this group.
    pub fn has_group(&self, gid: u32) -> bool {
        is_mapped(&self.groups, gid)
    }

    /// How many users there can be, root included.
    pub fn users(&self) -> u64 {
        self.users.iter().map(|[.., count]| u64::from(*count)).sum()
    }
}

fn map_line(line: &str) -> Option<[u32; 3]> {
    let numbers = line.split_whitespace().map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

fn is_mapped(map: &[[u32; 3]], id: u32) -> bool {
    map.iter().any(|[first, _, count]| id.checked_sub(*first).is_some_and(|at| at < *count))
}

/// Gives the calling process the rights over files that a hub has. It must have a single thread.
pub fn become_root() -> Result<Ids, HostError> {
    unshare_as_root(CloneFlags::CLONE_NEWNS)?;
    Ids::current().to(Other, "read which users there are")
}

/// Makes `namespaces`, within a new user namespace if it takes one.
pub(crate) fn unshare_as_root(namespaces: CloneFlags) -> Result<(), HostError> {
    // Root needs no user namespace, and keeps its access to files and devices by not having one.
    match unshare(namespaces) {
        Err(Errno::EPERM) => {
            enter_user_namespace()?;
            unshare(namespaces)
        }
        outcome => outcome,
    }
    .to(Namespaces, "create the run's namespaces")
}

fn enter_user_namespace() -> Result<(), HostError> {
    let user = geteuid();
    let group = getegid();
    match subordinate_ids() {
        Ok([users, groups]) => unshare_with_ranges([
            ("newuidmap", map_arguments(user.as_raw(), &users)),
            ("newgidmap", map_arguments(group.as_raw(), &groups)),
        ]),
        Err(_) => unshare(CloneFlags::CLONE_NEWUSER).map_err(Into::into),
    }
    .to(Namespaces, "create a user namespace")?;
    // Whatever those two programs have not mapped gets the one id that needs no privilege.
    let map_own = || {
        if fs::read("/proc/self/uid_map")?.is_empty() {
            fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
        }
        if fs::read("/proc/self/gid_map")?.is_empty() {
            fs::write("/proc/self/setgroups", "deny")?;
            fs::write("/proc/self/gid_map", format!("0 {group} 1"))?;
        }
        io::Result::Ok(())
    };
    map_own().to(Namespaces, "take charge of a user namespace")
}

/// The programs that write the maps have their privileges only outside, so a child stays there.
fn unshare_with_ranges(programs: [(&str, Vec<String>); 2]) -> io::Result<()> {
    let target = getpid().to_string();
    let (mut wait, mut go) = io::pipe()?;
    // SAFETY: with a single thread, no lock can be held by a thread that the child lacks.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        drop(go);
        if wait.read_exact(&mut [0]).is_ok() {
            for (program, map) in programs {
                let mut command = Command::new(program);
                command.arg(&target).args(map).env("PATH", crate::program_path());
                _ = command.stdin(Stdio::null()).output();
            }
        }
        // SAFETY: it ends the process, without running what its parent would run at its own end.
        unsafe { libc::_exit(0) }
    };
    let made = unshare(CloneFlags::CLONE_NEWUSER).map_err(io::Error::from);
    let made = made.and_then(|()| go.write_all(&[0]));
    drop(go);
    // If SIGCHLD is ignored, this fails, but only once the child has ended.
    _ = waitpid(child, None);
    made
}

fn map_arguments(own: u32, ranges: &[Range]) -> Vec<String> {
    let mut map = vec![0, own, 1];
    let mut next = 1_u32;
    let mut taken = vec![(own, 1)];
    let end = |(first, count): Range| u64::from(first) + u64::from(count);
    for &range in ranges {
        // The kernel refuses a whole map for one id that is in it twice.
        let overlaps =
            |other: &Range| u64::from(range.0) < end(*other) && u64::from(other.0) < end(range);
        if let Some(after) = next.checked_add(range.1).filter(|_| !taken.iter().any(overlaps)) {
            map.extend([next, range.0, range.1]);
            taken.push(range);
            next = after;
        }
    }
    map.iter().map(u32::to_string).collect()
}

/// The caller's subordinate users and groups, as first ids and counts, or why a run will have none.
pub fn subordinate_ids() -> Result<[Vec<(u32, u32)>; 2], HostError> {
    let uid = geteuid();
    let name = User::from_uid(uid).ok().flatten().map_or(uid.to_string(), |user| user.name);
    let owners = [name.clone(), uid.to_string()];
    let found = [("/etc/subuid", None), ("/etc/subgid", Some("-g"))].map(|(file, flag)| {
        from_directory_service(&name, flag)
            .unwrap_or_else(|| ranges_of(&owners, &fs::read_to_string(file).unwrap_or_default()))
    });
    if found.iter().any(Vec::is_empty) {
        return Err(HostError::new(
            format!("{name} has no subordinate ids, so every program is root"),
            format!(
                "run `sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 {name}`, \
                 or with another range if /etc/subuid has that one"
            ),
        ));
    }
    let path = crate::program_path();
    for program in ["newuidmap", "newgidmap"] {
        if !std::env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
            let cause = format!("`{program}` is not installed, so every program is root");
            return Err(HostError::new(cause, "run `sudo apt-get install uidmap`"));
        }
    }
    Ok(found)
}

fn ranges_of(owners: &[String], table: &str) -> Vec<Range> {
    let range = |line: &str| {
        let [owner, first, count] = Vec::from_iter(line.trim().split(':')).try_into().ok()?;
        let range = (first.parse().ok()?, count.parse().ok()?);
        (owners.iter().any(|own| own == owner) && range.1 > 0).then_some(range)
    };
    table.lines().filter_map(range).collect()
}

/// Where `nsswitch.conf` has a `subid` line, as with FreeIPA, the files may not count.
fn from_directory_service(name: &str, flag: Option<&str>) -> Option<Vec<Range>> {
    let services = fs::read_to_string("/etc/nsswitch.conf").ok()?;
    services.lines().find(|line| line.starts_with("subid:"))?;
    let listed = Command::new("getsubids").args(flag).arg(name).output().ok()?;
    let range = |line: &str| {
        let mut numbers = line.split_whitespace().rev().map(str::parse);
        let count = numbers.next()?.ok()?;
        Some((numbers.next()?.ok()?, count))
    };
    Some(String::from_utf8_lossy(&listed.stdout).lines().filter_map(range).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_ranges_follow_each_other_from_1_and_none_is_mapped_twice() {
        let table = "bob:100000:65536\nann:200000:1000\n# x\n1000:300000:50\nann:200000:1000\n\
                     ann:900:200\nann:7:0\nann:x:1\n";
        let ranges = ranges_of(&["ann".into(), "1000".into()], table);
        assert_eq!(map_arguments(1000, &ranges).join(" "), "0 1000 1 1 200000 1000 1001 300000 50");
    }
}
