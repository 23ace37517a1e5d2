#include "lab/drivers/gpu_device.h"

u64 gpu_read(const struct gpu_device *device, unsigned gt, unsigned reg)
{
    return lab_read(device->registers, GPU_ADDRESS(gt, reg));
}

static bool hold_gt(struct gpu_device *device, unsigned gt)
{
    lab_write(device->registers, GPU_ADDRESS(gt, GPU_FORCEWAKE), GPU_FORCEWAKE_HOLD);
    if (gpu_read(device, gt, GPU_FORCEWAKE_ACK) & GPU_FORCEWAKE_HOLD)
        return true;
    lab_write(device->registers, GPU_ADDRESS(gt, GPU_FORCEWAKE), 0);
    return false;
}

bool gpu_forcewake_get(struct gpu_device *device, unsigned gt)
{
    device->platform->lock_forcewake(device);
    bool held = device->forcewake_users[gt] > 0 || hold_gt(device, gt);

    if (held)
        device->forcewake_users[gt]++;
    device->platform->unlock_forcewake(device);
    return held;
}

void gpu_forcewake_put(struct gpu_device *device, unsigned gt)
{
    device->platform->lock_forcewake(device);
    if (--device->forcewake_users[gt] == 0)
        lab_write(device->registers, GPU_ADDRESS(gt, GPU_FORCEWAKE), 0);
    device->platform->unlock_forcewake(device);
}

bool gpu_is_in_c6(const struct gpu_device *device, unsigned gt)
{
    return gpu_read(device, gt, GPU_GT_STATUS) & GPU_GT_STATUS_C6;
}

u32 gpu_actual_mhz(const struct gpu_device *device, unsigned gt)
{
    return gpu_ratio_to_mhz(gpu_read(device, gt, GPU_GT_STATUS) & GPU_RATIO_MASK);
}

u32 gpu_requested_mhz(const struct gpu_device *device, unsigned gt)
{
    return gpu_ratio_to_mhz(gpu_read(device, gt, GPU_FREQUENCY_REQUEST) & GPU_RATIO_MASK);
}

int gpu_find_engine(unsigned engine_class, unsigned instance)
{
    for (int index = 0; index < GPU_ENGINE_COUNT; index++) {
        const struct gpu_engine *engine = &gpu_engines[index];

        if (engine->engine_class == engine_class && engine->instance == instance)
            return engine->reserved_for_kernel ? -1 : index;
    }
    return -1;
}
