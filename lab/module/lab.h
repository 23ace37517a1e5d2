/* The core of the module, as the glue of each PMU sees it. */
#ifndef LAB_MODULE_LAB_H
#define LAB_MODULE_LAB_H

#include <linux/debugfs.h>
#include <linux/hrtimer.h>
#include <linux/perf_event.h>

enum lab_machine {
    LAB_ZEN3,
    LAB_ZEN4,
    LAB_ZEN6,
};

/* Both are set before any part starts. */
extern enum lab_machine lab_machine;
extern struct dentry *lab_debugfs; /* /sys/kernel/debug/pmuscope_lab, for tests to look inside */

/*
 * One piece of hardware. Loading calls start, then cpu_up on each online CPU; unloading calls
 * cpu_down on each, then stop. All four may sleep. Only start and stop are required.
 */
struct lab_part {
    int (*start)(void);
    void (*stop)(void);
    void (*cpu_up)(unsigned int cpu);   /* runs on that CPU */
    void (*cpu_down)(unsigned int cpu); /* runs on that CPU; its events may be removed later */
    bool (*handle_nmi)(struct pt_regs *regs); /* true if the interrupt was this part's */
};

extern const struct lab_part lab_cpu_part;
extern const struct lab_part lab_ibs_part;
extern const struct lab_part lab_gpu_part;

/*
 * The `cpu` PMU's event_init returns this for an event with precise_ip. An event that IBS can take
 * has its type and config rewritten, and -ENOENT then makes the kernel look its PMU up again.
 */
int lab_ibs_forward_precise(struct perf_event *event);

/* Offers an interrupt to every part, as a real NMI is. Call with interrupts off. */
void lab_raise_nmi(struct pt_regs *regs);

/* The kernel's unexported perf_event_overflow(): writes the sample; nonzero asks for a stop. */
int lab_overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs);

/* A function that the kernel does not export, or NULL. */
void *lab_kernel_function(const char *name);

/* True if a PMU of that name is registered; a part's start then returns -EEXIST. */
bool lab_pmu_exists(const char *name);

/*
 * A one-shot timer that fires in hard interrupt context on the CPU that armed it. Arming and
 * disarming never wait, so both are safe in PMU callbacks and in `fire` itself.
 */
struct lab_timer {
    struct hrtimer hrtimer;
    void (*fire)(struct lab_timer *timer, struct pt_regs *regs);
};

void lab_timer_init(struct lab_timer *timer, void (*fire)(struct lab_timer *, struct pt_regs *));
void lab_timer_arm(struct lab_timer *timer, u64 delay_ns);
void lab_timer_disarm(struct lab_timer *timer);
/* Also waits for a running `fire`: for cpu_down. */
void lab_timer_cancel(struct lab_timer *timer);

#endif
