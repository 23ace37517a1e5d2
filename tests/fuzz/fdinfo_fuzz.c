/* /proc/PID/fdinfo/FD of a GPU's client. */
#include "gpu/fdinfo.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)bytes, size);
    struct client_info client;
    if (!text || !fdinfo_parse(text, &client))
        return 0;
    /* Loads are divided by the capacity. */
    for (size_t i = 0; i < GPU_CLASS_COUNT; i++)
        if (!client.classes[i].capacity)
            abort();
    if (!memchr(client.address, '\0', sizeof(client.address)))
        abort();
    return 0;
}
