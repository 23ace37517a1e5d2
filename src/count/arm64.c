#include "count/direct.h"

#ifdef __aarch64__

enum {
    CYCLE_COUNTER = 31,
    INSTRUCTION_COUNTER = 32
};

#define READ_REGISTER(name)                                              \
    ({                                                                   \
        uint64_t value_;                                                 \
        __asm__ volatile("isb; mrs %0, " name : "=r"(value_)::"memory"); \
        value_;                                                          \
    })

/* A register's number is part of the instruction, so each needs a case. */
#define EVENT_COUNTER(number) \
    case number:              \
        return READ_REGISTER("pmevcntr" #number "_el0")

#define TEN_EVENT_COUNTERS(tens) \
    EVENT_COUNTER(tens##0);      \
    EVENT_COUNTER(tens##1);      \
    EVENT_COUNTER(tens##2);      \
    EVENT_COUNTER(tens##3);      \
    EVENT_COUNTER(tens##4);      \
    EVENT_COUNTER(tens##5);      \
    EVENT_COUNTER(tens##6);      \
    EVENT_COUNTER(tens##7);      \
    EVENT_COUNTER(tens##8);      \
    EVENT_COUNTER(tens##9)

uint64_t hardware_counter_read(uint32_t number)
{
    switch (number) {
        TEN_EVENT_COUNTERS();
        TEN_EVENT_COUNTERS(1);
        TEN_EVENT_COUNTERS(2);
        EVENT_COUNTER(30);
    case INSTRUCTION_COUNTER:
        return READ_REGISTER("s3_3_c9_c4_0"); /* PMICNTR_EL0, which older assemblers do not know */
    case CYCLE_COUNTER:
    default:
        return READ_REGISTER("pmccntr_el0");
    }
}

#endif
