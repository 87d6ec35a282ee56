//! A sandbox without namespaces: Landlock for files and signals, seccomp for sockets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::sandbox::{Access, System};

/// The first that governs truncation. With less, a command could empty any file.
const NEEDED: ABI = ABI::V3;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// Confines the calling thread, for good.
pub(super) fn confine_thread(system: &System, access: &Access, temporary: &Path) -> io::Result<()> {
    if restrict_files(system, access, temporary).map_err(io::Error::other)?
        == RulesetStatus::NotEnforced
    {
        return Err(io::Error::other("the kernel enforces none of its rules"));
    }
    // Root keeps its id, but none of its powers.
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    let filter = filter(access.network).map_err(io::Error::other)?;
    seccompiler::apply_filter(&filter).map_err(io::Error::other)
}

fn restrict_files(
    system: &System,
    access: &Access,
    temporary: &Path,
) -> Result<RulesetStatus, RulesetError> {
    let mut readable = vec![PathBuf::from("/proc")];
    System::folders().for_each(|folder| without(folder, &system.hidden, &mut readable));
    // What is in the workspace needs no rule, and a command could have made it a link.
    readable.extend(
        access.readable.iter().filter(|path| !path.starts_with(&access.workspace)).cloned(),
    );
    let writable = [&access.workspace, temporary].into_iter().chain(DEVICES.map(Path::new));
    let status = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(NEEDED))?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(["/etc"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEEDED)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEEDED)))?
        .restrict_self()?;
    Ok(status.ruleset)
}

/// Landlock can only grant, so a folder that holds something hidden is granted entry by entry.
fn without(path: &Path, hidden: &[PathBuf], parts: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        parts.push(path.to_owned());
    } else if !hidden.iter().any(|hidden| hidden == path) {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        // A rule for a link would grant its target.
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        {
            without(&entry.path(), hidden, parts);
        }
    }
}

/// Refuses the calls that reach other programs by another way than a file.
fn filter(network: bool) -> Result<BpfProgram, BackendError> {
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    // Even with the network, a Unix socket could ask a service to act outside the sandbox.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let other_family = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
    let sockets = match network {
        true => vec![SeccompRule::new(other_family.collect::<Result<_, _>>()?)?],
        false => Vec::new(),
    };
    // A pair of datagram sockets, which is also what raw ones become, can send to any address.
    let of_type = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
    let pairs = vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?];
    let always = [
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_shmat,
        libc::SYS_shmctl,
        libc::SYS_msgsnd,
        libc::SYS_msgrcv,
        libc::SYS_msgctl,
        libc::SYS_semop,
        libc::SYS_semtimedop,
        libc::SYS_semctl,
    ];
    let mut rules = BTreeMap::from([(libc::SYS_socket, sockets), (libc::SYS_socketpair, pairs)]);
    rules.extend(always.map(|call| (call, Vec::new())));
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn private_files_and_links_to_them_are_not_granted() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for (name, mode) in [("open", 0o755), ("mixed", 0o755), ("closed", 0o700)] {
            fs::create_dir(path(name)).unwrap();
            fs::set_permissions(path(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        for (name, mode) in [("mixed/public", 0o644), ("mixed/key", 0o640)] {
            fs::write(path(name), "").unwrap();
            fs::set_permissions(path(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        symlink("mixed/key", path("link")).unwrap();

        let (mut hidden, mut granted) = (Vec::new(), Vec::new());
        crate::bash::sandbox::find_private(folder.path(), &mut hidden);
        without(folder.path(), &hidden, &mut granted);
        granted.sort();
        assert_eq!(granted, [path("mixed/public"), path("open")]);
    }
}
