/* Loads a BPF program that is attached to nothing, prints "ready", and runs it until killed. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    static struct bpf_insn code[4000];
    size_t count = 0;
    code[count++] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    while (count < sizeof(code) / sizeof(*code) - 1)
        code[count++] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[count++] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                                  .prog_name = "multiply"};
    load.insns = (uintptr_t)code;
    load.insn_cnt = count;
    load.license = (uintptr_t) "MIT";
    int program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
    if (program < 0)
        return 1;
    puts("ready");
    fflush(stdout);
    static char packet[64];
    static union bpf_attr run;
    run.test.prog_fd = program;
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof(packet);
    run.test.repeat = 1000;
    while (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0) {
    }
    return 1;
}
