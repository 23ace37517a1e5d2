/* Steps a command from its exec to its exit, and prints the address of each instruction. */
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t child = fork();
    if (!child) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        printf("%lx\n", ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.rip), 0));
        ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    }
    return status != 0;
}
