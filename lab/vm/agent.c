/*
 * Serves the host's requests inside a guest: write a file, read a file, run a script.
 * The other end is lab/vm/emulator.py.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum frame_type {
    WRITE_FILE = 'w', /* value: mode; payload: path, NUL, content */
    READ_FILE = 'r',  /* payload: path */
    RUN_SCRIPT = 'x', /* value: user id; payload: script */
    OUTPUT = 'o',     /* value: 1 or 2, as for file descriptors */
    DONE = 'd',       /* value: errno, or the script's status */
};

struct frame {
    uint32_t type, value, size;
};

static int port;

static void receive(void *buffer, size_t size)
{
    for (char *next = buffer; size > 0;) {
        ssize_t got = read(port, next, size);

        if (got < 0)
            err(1, "cannot read from the host");
        if (got == 0) /* the host is not connected yet */
            usleep(10000);
        next += got;
        size -= (size_t)got;
    }
}

static int write_all(int file, const void *buffer, size_t size)
{
    for (const char *next = buffer; size > 0;) {
        ssize_t written = write(file, next, size);

        if (written < 0)
            return errno;
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

static void send_frame(enum frame_type type, int value, const void *payload, size_t size)
{
    struct frame frame = {type, (uint32_t)value, (uint32_t)size};

    if (write_all(port, &frame, sizeof(frame)) || write_all(port, payload, size))
        err(1, "cannot write to the host");
}

static ssize_t forward(int file, int channel)
{
    static char buffer[1 << 16];
    ssize_t got = read(file, buffer, sizeof(buffer));

    if (got > 0)
        send_frame(OUTPUT, channel, buffer, (size_t)got);
    return got;
}

static int write_file(char *path, mode_t mode, size_t size)
{
    size_t skipped = strlen(path) + 1;

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    if (file < 0)
        return errno;
    int error = write_all(file, path + skipped, size - skipped);
    close(file);
    return error;
}

static int read_file(const char *path)
{
    int file = open(path, O_RDONLY);
    ssize_t got;

    if (file < 0)
        return errno;
    do
        got = forward(file, STDOUT_FILENO);
    while (got > 0);
    int error = got < 0 ? errno : 0;
    close(file);
    return error;
}

static void become_shell(const char *script, uid_t user, int output, int errors)
{
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    if (user && (fchown(errors, user, user) || setgroups(0, NULL) || setgid(user) || setuid(user) ||
                 setenv("HOME", "/tmp", 1)))
        err(126, "cannot become user %u", user);
    execl("/bin/sh", "sh", "-c", script, NULL);
    err(126, "cannot run the shell");
}

/* Ends with the shell, even if something that it left in the background still holds the pipes. */
static void forward_until_exit(pid_t shell, int output, int errors)
{
    int exited = (int)syscall(SYS_pidfd_open, shell, 0);
    struct pollfd watched[] = {{exited, POLLIN, 0}, {output, POLLIN, 0}, {errors, POLLIN, 0}};

    while (!watched[0].revents && poll(watched, 3, -1) > 0)
        for (int channel = STDOUT_FILENO; channel <= STDERR_FILENO; channel++)
            if (watched[channel].revents && forward(watched[channel].fd, channel) <= 0)
                watched[channel].fd = -1;
    close(exited);
    shutdown(output, SHUT_RD);
    while (forward(output, STDOUT_FILENO) > 0)
        continue;
}

static int run_script(const char *script, uid_t user)
{
    int output[2], errors[2], status;

    /* Given a pipe as its output, `perf record` writes there instead of into perf.data. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, output) || pipe2(errors, O_CLOEXEC))
        err(1, "cannot make a pipe");
    pid_t shell = fork();
    if (shell < 0)
        err(1, "cannot fork");
    if (shell == 0)
        become_shell(script, user, output[1], errors[1]);
    close(output[1]);
    close(errors[1]);
    forward_until_exit(shell, output[0], errors[0]);
    close(output[0]);
    close(errors[0]);
    waitpid(shell, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int serve(const struct frame *request, char *payload)
{
    switch (request->type) {
    case WRITE_FILE:
        return write_file(payload, request->value, request->size);
    case READ_FILE:
        return read_file(payload);
    case RUN_SCRIPT:
        return run_script(payload, request->value);
    default:
        return EINVAL;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (port = open(argv[1], O_RDWR | O_CLOEXEC)) < 0)
        err(1, "cannot open the port");
    send_frame(DONE, 0, NULL, 0);
    for (;;) {
        struct frame request;

        receive(&request, sizeof(request));
        char *payload = calloc(1, (size_t)request.size + 1);
        if (!payload)
            err(1, "cannot hold %u bytes", request.size);
        receive(payload, request.size);
        send_frame(DONE, serve(&request, payload), NULL, 0);
        free(payload);
    }
}
