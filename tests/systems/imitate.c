/* Runs a command under the limits of another system. `like-docker` builds this, and has its usage.
 *
 * There are three processes: this one, the first of a new PID namespace, and the command. */
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FAILURE 125
#define MUST(call) ((call) < 0 ? err(OWN_FAILURE, "%s", #call) : (void)0)
#define EACH(item, array) for (__typeof__(&*array) item = array; item < array + sizeof array / sizeof *array; item++)

static enum { DOCKER, UBUNTU, PLAIN } imitated = DOCKER;
static int user, landlock = -1, shares_network;

/* The seccomp filter is a list of rules, of which the first that matches decides. */

static struct sock_filter program[512];
static unsigned short length;

static void emit(unsigned short code, unsigned value, unsigned char if_true, unsigned char if_false) {
    program[length++] = (struct sock_filter){code, if_true, if_false, value};
}

static void load(unsigned offset) { emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }

static void rule_for_range(unsigned first, unsigned last, unsigned action) {
    load(offsetof(struct seccomp_data, nr));
    emit(BPF_JMP | BPF_JGE, first, 0, 2);
    emit(BPF_JMP | BPF_JGT, last, 1, 0);
    emit(BPF_RET, action, 0, 0);
}

static void rule(unsigned call, unsigned action) { rule_for_range(call, call, action); }

/* `test` is BPF_JEQ, or BPF_JSET for any of the bits of `value`. */
static void rule_for_argument(unsigned call, int index, int test, unsigned value, unsigned action) {
    load(offsetof(struct seccomp_data, nr));
    emit(BPF_JMP | BPF_JEQ, call, 0, 3);
    load(offsetof(struct seccomp_data, args) + index * sizeof(__u64));
    emit(BPF_JMP | test, value, 0, 1);
    emit(BPF_RET, action, 0, 0);
}

static const unsigned FORBIDDEN = SECCOMP_RET_ERRNO | EPERM, MISSING = SECCOMP_RET_ERRNO | ENOSYS;

static void forbid_mounting(void) {
    static const unsigned calls[] = {SYS_mount, SYS_umount2, SYS_pivot_root, SYS_mount_setattr};
    EACH(call, calls) rule(*call, FORBIDDEN);
    rule_for_range(SYS_move_mount, SYS_fspick, FORBIDDEN);
}

/* Docker's profile is a list of what is allowed. This is the rest, less calls that Linux has removed. */
static void forbid_as_docker(void) {
    static const unsigned calls[] = {
        /* With CAP_SYS_ADMIN it would allow these, */
        SYS_bpf, SYS_fanotify_init, SYS_open_tree, SYS_perf_event_open, SYS_quotactl, SYS_quotactl_fd,
        SYS_setdomainname, SYS_sethostname, SYS_setns, SYS_syslog, SYS_unshare,
        /* with CAP_SYS_PTRACE these, */
        SYS_kcmp, SYS_pidfd_getfd, SYS_process_madvise,
        /* with one capability or another these, */
        SYS_acct, SYS_clock_settime, SYS_delete_module, SYS_finit_module, SYS_get_mempolicy,
        SYS_init_module, SYS_ioperm, SYS_iopl, SYS_mbind, SYS_open_by_handle_at, SYS_reboot,
        SYS_set_mempolicy, SYS_set_mempolicy_home_node, SYS_settimeofday, SYS_vhangup,
        /* and these never. */
        SYS_add_key, SYS_io_uring_enter, SYS_io_uring_register, SYS_io_uring_setup, SYS_kexec_file_load,
        SYS_kexec_load, SYS_keyctl, SYS_migrate_pages, SYS_move_pages, SYS_request_key, SYS_swapoff,
        SYS_swapon, SYS_sysfs, SYS_uselib, SYS_userfaultfd, SYS_ustat,
    };
    enum { FIRST_LSM_CALL = 459, LAST_LSM_CALL = 461, FIRST_UNKNOWN_CALL = 467 };
    const unsigned namespaces = CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS |
                                CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;
    forbid_mounting();
    EACH(call, calls) rule(*call, FORBIDDEN);
    rule_for_range(FIRST_LSM_CALL, LAST_LSM_CALL, FORBIDDEN);
    rule_for_argument(SYS_clone, 0, BPF_JSET, namespaces, FORBIDDEN);
    rule_for_argument(SYS_socket, 0, BPF_JEQ, AF_ALG, FORBIDDEN);
    rule_for_argument(SYS_socket, 0, BPF_JEQ, AF_VSOCK, FORBIDDEN);
    rule(SYS_clone3, MISSING);
    rule_for_range(FIRST_UNKNOWN_CALL, ~0u, MISSING);
}

/* It is root who installs it, so no_new_privs stays off, as in a container. */
static void install_filter(void) {
    load(offsetof(struct seccomp_data, arch));
    emit(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0);
    emit(BPF_RET, SECCOMP_RET_KILL_PROCESS, 0, 0);
    if (imitated == DOCKER) forbid_as_docker();
    if (imitated == UBUNTU) forbid_mounting();
    if (landlock == 0) rule(SYS_landlock_create_ruleset, MISSING);
    if (landlock > 0)
        rule_for_argument(SYS_landlock_create_ruleset, 2, BPF_JEQ, LANDLOCK_CREATE_RULESET_VERSION, SECCOMP_RET_TRACE);
    emit(BPF_RET, SECCOMP_RET_ALLOW, 0, 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}));
}

static void keep_dockers_capabilities(void) {
    const unsigned long long kept =
        1 << CAP_AUDIT_WRITE | 1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER | 1 << CAP_FSETID |
        1 << CAP_KILL | 1 << CAP_MKNOD | 1 << CAP_NET_BIND_SERVICE | 1 << CAP_NET_RAW | 1u << CAP_SETFCAP |
        1 << CAP_SETGID | 1 << CAP_SETPCAP | 1 << CAP_SETUID | 1 << CAP_SYS_CHROOT;
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (!(kept >> capability & 1)) MUST(prctl(PR_CAPBSET_DROP, capability));
}

/* A container's /proc has parts covered, and no other /proc is mounted, so a new one is refused. */
static void mount_proc(void) {
    static const char *const covered[] = {
        "/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
        "/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
    };
    static const char *const frozen[] = {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"};
    MUST(mount("", "/", "", MS_PRIVATE | MS_REC, ""));
    while (umount2("/proc", MNT_DETACH) == 0) continue;
    MUST(mount("proc", "/proc", "proc", MS_NODEV | MS_NOEXEC | MS_NOSUID, ""));
    if (imitated != DOCKER) return;
    struct stat about;
    EACH(path, covered) {
        if (stat(*path, &about) < 0) continue;
        if (S_ISDIR(about.st_mode)) MUST(mount("none", *path, "tmpfs", MS_RDONLY, ""));
        else MUST(mount("/dev/null", *path, "", MS_BIND, ""));
    }
    EACH(path, frozen) {
        if (stat(*path, &about) < 0) continue;
        MUST(mount(*path, *path, "", MS_BIND, ""));
        MUST(mount("", *path, "", MS_BIND | MS_RDONLY | MS_REMOUNT, ""));
    }
}

/* Adds Ubuntu's switch to the kernel's settings. The real ones are still reached through `real`. */
static void show_ubuntus_switch(void) {
    DIR *real = opendir("/proc/sys/kernel");
    if (!real) err(OWN_FAILURE, "/proc/sys/kernel");
    MUST(mount("none", "/proc/sys/kernel", "tmpfs", 0, "mode=755"));
    for (struct dirent *entry; (entry = readdir(real));) {
        char from[300], to[300];
        if (entry->d_type != DT_REG) continue;
        snprintf(from, sizeof from, "/proc/self/fd/%d/%s", dirfd(real), entry->d_name);
        snprintf(to, sizeof to, "/proc/sys/kernel/%s", entry->d_name);
        MUST(mknod(to, S_IFREG | 0444, 0));
        MUST(mount(from, to, "", MS_BIND, ""));
    }
    closedir(real);
    int file = creat("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 0444);
    MUST(dprintf(file, "1\n"));
    close(file);
}

/* On Ubuntu a user namespace gives no capability, and the first thing to fail is the write to its
 * uid_map. Here Landlock fails that, by opening every top folder but /proc for writing. */
static void forbid_writing_in_proc(void) {
    const __u64 rights = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REFER;
    int ruleset = syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    struct stat proc, about;
    DIR *top = opendir("/");
    MUST(stat("/proc", &proc));
    for (struct dirent *entry; (entry = readdir(top));) {
        struct landlock_path_beneath_attr below = {rights, -1};
        if (entry->d_name[0] == '.' || entry->d_type != DT_DIR) continue;
        below.parent_fd = openat(dirfd(top), entry->d_name, O_PATH);
        MUST(fstat(below.parent_fd, &about));
        if (about.st_dev != proc.st_dev)
            MUST(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &below, 0));
        close(below.parent_fd);
    }
    MUST(syscall(SYS_landlock_restrict_self, ruleset, 0));
    closedir(top);
    close(ruleset);
}

static void bring_loopback_up(void) {
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    MUST(ioctl(control, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}));
    close(control);
}

/* Lets a traced process go on. A seccomp listener would be simpler, but the sandbox needs the only one. */
static void continue_traced(pid_t pid, int status) {
    struct user_regs_struct registers;
    long signal_to_deliver = 0;
    switch (status >> 16) {
    case PTRACE_EVENT_SECCOMP:
        if (ptrace(PTRACE_GETREGS, pid, 0, &registers) < 0) return;
        registers.orig_rax = -1; /* The call is skipped. */
        registers.rax = landlock;
        ptrace(PTRACE_SETREGS, pid, 0, &registers);
        break;
    case PTRACE_EVENT_STOP:
        if (WSTOPSIG(status) == SIGTRAP) break;
        ptrace(PTRACE_LISTEN, pid, 0, 0); /* It was suspended, and must stay so. */
        return;
    case 0:
        signal_to_deliver = WSTOPSIG(status);
    }
    ptrace(PTRACE_CONT, pid, 0, signal_to_deliver);
}

static pid_t child;

static void pass_on(int number) { kill(child, number); }

/* Returns in a child. The parent passes signals on, collects orphans, and ends with the child's status. */
static void go_on_in_child(int is_traced) {
    int ready[2], status;
    MUST(pipe(ready));
    MUST(child = fork());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ready[1]);
        MUST(read(ready[0], &status, 1));
        close(ready[0]);
        return;
    }
    static const int passed_on[] = {SIGHUP, SIGINT, SIGTERM};
    EACH(number, passed_on) signal(*number, pass_on);
    const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEVFORK;
    if (is_traced) MUST(ptrace(PTRACE_SEIZE, child, 0, options));
    close(ready[1]);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status)) continue_traced(pid, status);
        else if (pid == child) exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    err(OWN_FAILURE, "waitpid");
}

static char **read_options(int count, char **words) {
    static const struct option known[] = {
        {"user", required_argument, 0, 'u'}, {"landlock", required_argument, 0, 'l'},
        {"ubuntu", no_argument, 0, 'U'},     {"plain", no_argument, 0, 'P'},
        {"same-network", no_argument, 0, 'n'}, {0, 0, 0, 0},
    };
    for (int letter; (letter = getopt_long(count, words, "+", known, 0)) != -1;) {
        switch (letter) {
        case 'u': user = atoi(optarg); break;
        case 'l': landlock = atoi(optarg); break;
        case 'U': imitated = UBUNTU; break;
        case 'P': imitated = PLAIN; break;
        case 'n': shares_network = 1; break;
        default: exit(OWN_FAILURE);
        }
    }
    if (optind == count) errx(OWN_FAILURE, "no command was given");
    if (imitated == UBUNTU && user == 0) errx(OWN_FAILURE, "Ubuntu does not limit root: give --user");
    return words + optind;
}

int main(int count, char **words) {
    char **command = read_options(count, words);
    MUST(unshare(CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWPID | (shares_network ? 0 : CLONE_NEWNET)));
    if (!shares_network) bring_loopback_up();
    go_on_in_child(0);
    mount_proc();
    go_on_in_child(landlock > 0);
    if (imitated == UBUNTU) {
        show_ubuntus_switch();
        forbid_writing_in_proc();
    }
    if (imitated == DOCKER) keep_dockers_capabilities();
    install_filter();
    if (user != 0) {
        MUST(setgroups(0, 0));
        MUST(setgid(user));
        MUST(setuid(user));
    }
    execvp(command[0], command);
    err(OWN_FAILURE, "%s", command[0]);
}
