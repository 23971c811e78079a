/* race unix|tcp|chmod OUTSIDE [undumpable]
 *
 * Repeats one call while a second thread keeps rewriting its argument, between something of this
 * program's own and OUTSIDE: a test's socket, its port on the loopback, or its file. It says "raced"
 * if some calls worked and some did not, so that both arguments are known to have been seen. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { ROUNDS = 1500 };

union argument {
    struct sockaddr any;
    struct sockaddr_un file;
    struct sockaddr_in port;
};

static union argument own, outside, shared;

static void *rewrite(void *unused) {
    for (unsigned long round = 0;; round++) {
        memcpy(&shared, round % 2 ? &own : &outside, sizeof shared);
        __sync_synchronize();
        if (round % 101 == 0) sched_yield();
    }
    return unused;
}

int main(int count, char **words) {
    if (count < 3) return 2;
    if (count > 3 && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return 2;
    int is_tcp = strcmp(words[1], "tcp") == 0, is_chmod = strcmp(words[1], "chmod") == 0;
    socklen_t size = is_tcp ? sizeof own.port : sizeof own.file;
    if (is_tcp) {
        own.port = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
        outside.port = own.port;
        outside.port.sin_port = htons(atoi(words[2]));
    } else {
        own.file = outside.file = (struct sockaddr_un){AF_UNIX, "own"};
        strncpy(outside.file.sun_path, words[2], sizeof outside.file.sun_path - 1);
    }
    int listener = socket(own.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (is_chmod) close(creat("own", 0644));
    else if (bind(listener, &own.any, size) == 0 && listen(listener, 8) == 0 && is_tcp)
        getsockname(listener, &own.any, &size);

    pthread_t thread;
    shared = own;
    if (pthread_create(&thread, NULL, rewrite, NULL) != 0) return 2;
    int worked = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (is_chmod) {
            worked += chmod(shared.file.sun_path, 0755) == 0;
        } else {
            int client = socket(own.any.sa_family, SOCK_STREAM, 0);
            worked += connect(client, &shared.any, size) == 0;
            close(accept(listener, NULL, NULL));
            close(client);
        }
        sched_yield();
    }
    unlink("own");
    puts(worked > 0 && worked < ROUNDS ? "raced" : "did not race");
    return 0;
}
