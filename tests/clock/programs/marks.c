/* marks MODE [AMOUNT]: prints "ready", and marks as the function of that name does. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pmuscope/mark.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long amount;
static char *program;

static double now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

#define DEFINE_WORK(name)                                                                \
    __attribute__((noipa)) static void name(void)                                        \
    {                                                                                    \
        for (double end = now_us(CLOCK_MONOTONIC) + 200; now_us(CLOCK_MONOTONIC) < end;) \
            for (volatile int i = 0; i < 300; i++) {                                     \
            }                                                                            \
    }
DEFINE_WORK(in_ping)
DEFINE_WORK(in_pong)

/* Two regions of 200 us in turn, for AMOUNT ms of CPU time. */
static void alternate(void)
{
    pmuscope_mark_begin("game");
    while (now_us(CLOCK_THREAD_CPUTIME_ID) < amount * 1e3) {
        for (int i = 0; i < 25; i++) {
            pmuscope_mark_begin("ping");
            in_ping();
            pmuscope_mark_end();
            pmuscope_mark_begin("pong");
            in_pong();
            pmuscope_mark_end();
        }
    }
    pmuscope_mark_end();
}

static void kinds(void)
{
    char name[300] = "changing";
    errno = EDOM;
    pmuscope_mark_end();
    if (errno != EDOM)
        abort();
    pmuscope_mark_begin(name);
    memset(name, 'x', sizeof(name) - 1);
    pmuscope_mark_instant(name);
    pmuscope_mark_begin(NULL);
    pmuscope_mark_value("depth", -2.5);
    pmuscope_mark_end();
    pmuscope_mark_end();
    pmuscope_mark_begin("left open");
}

static void *mark_once(void *name)
{
    pmuscope_mark_begin(name);
    pmuscope_mark_end();
    return NULL;
}

/* AMOUNT threads one after another, a fork, and an exec. */
static void family(void)
{
    pmuscope_mark_begin("parent");
    for (long i = 0; i < amount; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, mark_once, "thread");
        pthread_join(thread, NULL);
    }
    if (fork() == 0) {
        pmuscope_mark_end();
        mark_once("child");
        pmuscope_mark_begin("before exec");
        execl(program, program, "kinds", NULL);
    }
    wait(NULL);
    pmuscope_mark_end();
}

/* AMOUNT regions while the recorder is stopped, after 100 that nest. */
static void flood(void)
{
    pmuscope_mark_begin("around");
    for (int i = 0; i < 100; i++)
        pmuscope_mark_begin("nested");
    for (int i = 0; i < 100; i++)
        pmuscope_mark_end();
    kill(getppid(), SIGSTOP);
    for (long i = 0; i < amount; i++)
        mark_once("flood");
    pmuscope_mark_end();
    kill(getppid(), SIGCONT);
}

static volatile sig_atomic_t signals;

static void on_timer(int signal)
{
    mark_once("handler");
    signals++;
}

/* Marks until AMOUNT signals have come and marked too, and prints how many regions that was. */
static void interrupted(void)
{
    long regions = 1;
    mark_once("main");
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (; signals < amount; regions++)
        mark_once("main");
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", regions + signals);
}

static int confine(void)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit});
}

/* Any system call after the first marker kills it. */
static void confined(void)
{
    mark_once("first");
    if (confine() != 0)
        exit(77);
    for (long i = 0; i < amount; i++)
        mark_once("confined");
    syscall(SYS_exit, 0);
}

/* Waits for a file named "go" before its first marker. */
static void late(void)
{
    while (access("go", F_OK) != 0)
        usleep(10000);
    alternate();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"alternate", alternate},
                 {"kinds", kinds},
                 {"family", family},
                 {"late", late},
                 {"flood", flood},
                 {"confined", confined},
                 {"interrupted", interrupted}};
    program = argv[0];
    amount = argc > 2 ? atol(argv[2]) : 0;
    setlinebuf(stdout);
    puts("ready");
    for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
