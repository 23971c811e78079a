//! `without landlock|namespaces|mounts|listeners COMMAND...` runs COMMAND as if the system lacked that.
//!
//! `namespaces` fails as under Docker's default profile, and `mounts` as under Ubuntu's AppArmor,
//! and `listeners` as where an outer runtime has the one seccomp listener.

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::os::unix::process::CommandExt;

    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [lacking, program, rest @ ..] = &*arguments else { return Err("too few arguments".into()) };
    let has = |argument, flag| {
        let size = SeccompCmpArgLen::Dword;
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            size,
            SeccompCmpOp::MaskedEq(flag),
            flag,
        )?])
    };
    let (refused, errno) = match &**lacking {
        "landlock" => (vec![(libc::SYS_landlock_create_ruleset, vec![])], libc::ENOSYS),
        "mounts" => (vec![(libc::SYS_mount, vec![])], libc::EACCES),
        "namespaces" => {
            let rules = vec![has(0, libc::CLONE_NEWUSER as u64)?];
            (vec![(libc::SYS_clone, rules.clone()), (libc::SYS_unshare, rules)], libc::EPERM)
        }
        "listeners" => {
            let rules = vec![has(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?];
            (vec![(libc::SYS_seccomp, rules)], libc::EBUSY)
        }
        _ => return Err(format!("cannot do without {lacking}").into()),
    };
    let (refusal, architecture) = (SeccompAction::Errno(errno as u32), std::env::consts::ARCH);
    let filter = SeccompFilter::new(
        refused.into_iter().collect(),
        SeccompAction::Allow,
        refusal,
        architecture.try_into()?,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    Err(std::process::Command::new(program).args(rest).exec().into())
}

#[cfg(not(target_os = "linux"))]
fn main() -> Result<(), &'static str> {
    Err("this takes Linux")
}
