/* Linux's poll(), with three properties of the one in macOS (xnu-11417). `make test-macos-wait`
 * preloads it.
 *
 *   1. An entry that asks for no event reports none (sys_generic.c, poll_nocancel).
 *   2. A named FIFO is ready only while it holds data or has room, never at its end
 *      (vfs_vnops.c, filt_vnode_common).
 *   3. /dev/tty gives POLLNVAL at once (spec_vnops.c, filt_specattach).
 *
 * It acts only in programs under $MACOS_POLL_IN, since the others were written for Linux. */
#define _GNU_SOURCE
#include <linux/magic.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

static bool is_ours(void) {
    const char *folder = getenv("MACOS_POLL_IN"), *program = (const char *)getauxval(AT_EXECFN);
    return folder && program && strncmp(program, folder, strlen(folder)) == 0;
}

static bool is_named_fifo(int fd) {
    struct stat file;
    struct statfs system;
    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && fstatfs(fd, &system) == 0 &&
           system.f_type != PIPEFS_MAGIC;
}

static bool is_dev_tty(int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && file.st_rdev == makedev(5, 0);
}

/* Before main(), Rust's Linux runtime finds closed standard descriptors with this call. Its macOS
 * runtime uses fcntl(), so the call must keep its answer. */
static bool is_runtimes_probe(const struct pollfd *given, nfds_t count, int millis) {
    if (count != 3 || millis != 0) return false;
    for (int fd = 0; fd < 3; fd++)
        if (given[fd].fd != fd || given[fd].events) return false;
    return true;
}

int poll(struct pollfd *given, nfds_t count, int millis) {
    struct timespec limit = {millis / 1000, millis % 1000 * 1000000L}, at_once = {0, 0};
    const struct timespec *timeout = millis < 0 ? NULL : &limit;
    if (!is_ours() || is_runtimes_probe(given, count, millis)) return ppoll(given, count, timeout, NULL);

    struct pollfd asked[count + 1];
    int ready = 0;
    for (nfds_t i = 0; i < count; i++) {
        asked[i] = given[i];
        given[i].revents = given[i].events && is_dev_tty(given[i].fd) ? POLLNVAL : 0;
        ready += given[i].revents != 0;
        if (!given[i].events || given[i].revents) asked[i].fd = -1;
    }
    for (;;) {
        int found = ppoll(asked, count, ready ? &at_once : timeout, NULL);
        if (found < 0) return found;
        for (nfds_t i = 0; i < count; i++) {
            if (!asked[i].revents) continue;
            short seen = is_named_fifo(asked[i].fd) ? POLLIN | POLLOUT : ~0;
            given[i].revents = asked[i].revents & seen;
            ready += given[i].revents != 0;
            asked[i].fd = -1;
        }
        if (ready || !found) return ready;
    }
}
