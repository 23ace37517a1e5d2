"""The machines that the lab offers, as QEMU and module arguments."""
from dataclasses import dataclass

# Decoders choose errata and encodings by family and model.
X86_MODELS = {"zen3": (0x19, 0x01), "zen4": (0x19, 0x11), "zen6": (0x1A, 0x50)}
NAMES = [*X86_MODELS, "arm64"]
GPUS = ["xe", "xe-averaged", "i915", "none"]


@dataclass(frozen=True)
class Machine:
    name: str = "zen4"
    gpu: str = "xe"
    gpu_waves: tuple[str, ...] = ()
    pmu: bool = True
    virtual_time: bool = False
    cpus: int = 2
    kernel_params: tuple[str, ...] = ()
    module_params: tuple[str, ...] = ()

    @property
    def architecture(self) -> str:
        return "arm64" if self.name == "arm64" else "amd64"

    @property
    def has_module(self) -> bool:
        return self.pmu and self.name in X86_MODELS

    def module_arguments(self) -> list[str]:
        waves = [f"gpu_wave{gt}={wave}" for gt, wave in enumerate(self.gpu_waves)]
        return [f"machine={self.name}", f"gpu={self.gpu}", *waves, *self.module_params]

    def qemu_command(self) -> list[str]:
        if self.name == "arm64":
            # Only with -icount does QEMU count instructions.
            command = ["qemu-system-aarch64", "-machine", "virt",
                       "-cpu", f"neoverse-n1,pmu={'on' if self.pmu else 'off'}",
                       "-icount", "shift=0,sleep=off" if self.virtual_time else "shift=0"]
            kernel = ["console=ttyAMA0"]
        else:
            family, model = X86_MODELS[self.name]
            # The test device holds the PCI slot that the GPU driver binds to.
            command = ["qemu-system-x86_64", "-machine", "q35",
                       "-cpu", f"EPYC-Milan,family={family},model={model},check=off",
                       "-device", "pci-testdev,addr=02.0"]
            command += ["-icount", "shift=2,sleep=off"] if self.virtual_time else []
            # A busy host must not make the kernel distrust its timers.
            kernel = ["console=ttyS0", "tsc=reliable", "no_timer_check"]
        kernel += ["loglevel=5", "panic=-1", "mitigations=off", "cryptomgr.notests",
                   "init_on_alloc=0", *self.kernel_params]
        # With a thread for each CPU, QEMU can run stale code while the kernel patches itself.
        return [*command, "-accel", "tcg,thread=single", "-smp", str(self.cpus), "-m", "1024",
                "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                "-append", " ".join(kernel),
                "-device", "virtio-serial-pci,addr=03.0", "-device", "virtserialport,chardev=agent"]
