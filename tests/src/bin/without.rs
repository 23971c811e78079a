//! `without landlock|namespaces|mounts COMMAND...` runs COMMAND as if the system lacked that.
//!
//! `namespaces` fails as under Docker's default profile, and `mounts` as under Ubuntu's AppArmor.

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::os::unix::process::CommandExt;

    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [lacking, program, rest @ ..] = &*arguments else { return Err("too few arguments".into()) };
    let (refused, errno) = match &**lacking {
        "landlock" => (vec![(libc::SYS_landlock_create_ruleset, vec![])], libc::ENOSYS),
        "mounts" => (vec![(libc::SYS_mount, vec![])], libc::EACCES),
        "namespaces" => {
            let flag = libc::CLONE_NEWUSER as u64;
            let has_flag = SeccompCondition::new(
                0,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::MaskedEq(flag),
                flag,
            )?;
            let rules = vec![SeccompRule::new(vec![has_flag])?];
            (vec![(libc::SYS_clone, rules.clone()), (libc::SYS_unshare, rules)], libc::EPERM)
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
