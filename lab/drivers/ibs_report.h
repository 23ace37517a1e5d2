/* From the registers of a finished sample to the fields of a perf sample. */
#ifndef LAB_DRIVERS_IBS_REPORT_H
#define LAB_DRIVERS_IBS_REPORT_H

#include "lab/drivers/ibs_rules.h"
#include "lab/registers.h"

#define IBS_MOST_RAW_REGISTERS 9

/* PERF_SAMPLE_RAW. */
struct ibs_payload {
    u32 capabilities;
    u64 registers[IBS_MOST_RAW_REGISTERS];
} __attribute__((packed));

struct ibs_report {
    struct ibs_register_file file;
    struct ibs_payload payload;
    u32 payload_size;
    u64 period;
    u64 ip;
    bool ip_is_valid;

    /* Op samples only. The addresses and cycles are 0 where the hardware gives none. */
    u64 data_source;
    u64 address, physical_address;
    u16 miss_cycles, retire_cycles;
};

enum ibs_verdict {
    IBS_REPORT,
    IBS_DISCARD,  /* bogus, or below the latency filter */
    IBS_EXCLUDED, /* of a privilege level that the event leaves out; counts toward throttling */
};

/* Reads the data registers. `ctl` is the value in which the handler saw Val. */
void ibs_report_read(const struct ibs_pmu *pmu, const struct ibs_event *event,
                     struct lab_registers *registers, u64 ctl, struct ibs_report *report);

enum ibs_verdict ibs_report_judge(const struct ibs_pmu *pmu, const struct ibs_event *event,
                                  const struct ibs_report *report, bool interrupted_kernel);

/* PERF_SAMPLE_DATA_SRC. */
u64 ibs_report_data_source(const struct ibs_hardware *hardware, u64 data2, u64 data3);

#endif
