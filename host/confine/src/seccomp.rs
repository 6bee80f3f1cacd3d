//! The system calls that a sandbox refuses. Namespaces do the confining. This filter closes the ways
//! round them, and the parts of the kernel that a developer's tools do not need.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// The keyring holds credentials and belongs to no namespace. `io_uring` makes calls that a filter
/// cannot see. The others load code into the kernel, or open files with no regard to mounts.
const REFUSED: [libc::c_long; 16] = [
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_open_by_handle_at,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
    libc::SYS_kexec_file_load,
    libc::SYS_syslog,
];

/// The kinds of socket that a network namespace contains. Others, such as `AF_VSOCK`, reach past it.
const SOCKET_FAMILIES: [libc::c_int; 4] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// These type into a terminal.
const REFUSED_IOCTLS: [libc::Ioctl; 2] = [libc::TIOCSTI, libc::TIOCLINUX];

/// On x86-64, a call with this bit set is the same call in the x32 convention, where `ioctl` is 514.
const X32_BIT: libc::c_long = 0x4000_0000;
const X32_IOCTL: libc::c_long = 514;

/// The filter, in the form that bubblewrap reads.
pub(crate) fn filter() -> Result<Vec<u8>, BackendError> {
    let argument = |index, comparison, value| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)
    };
    let other_family = SOCKET_FAMILIES.map(|family| argument(0, SeccompCmpOp::Ne, family as u64));
    let other_family = SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?;
    let typing = REFUSED_IOCTLS
        .map(|request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as _)?]));

    let mut rules: BTreeMap<_, _> = REFUSED.map(|call| (call, Vec::new())).into();
    rules.insert(libc::SYS_socket, vec![other_family]);
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    if cfg!(target_arch = "x86_64") {
        let calls: Vec<_> = rules.keys().copied().chain([X32_IOCTL]).collect();
        rules.extend(calls.into_iter().map(|call| (call | X32_BIT, Vec::new())));
    }

    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture)?.try_into()?;
    let bytes = program.into_iter().flat_map(|step| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    });
    Ok(bytes.collect())
}
