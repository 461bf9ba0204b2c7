#include "fuzz.h"
#include "net/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned verify = 0; verify <= (HP_PRIV_VERIFY_IP | HP_PRIV_VERIFY_UDP); verify++) {
        struct hp_priv_frame frame;
        if (parse_ethernet(&frame, data, size, verify) == HP_PRIV_FRAME_UDP)
            require(frame.payload >= data + 42 &&
                    frame.payload + frame.payload_bytes <= data + size);
        require(frame.network + frame.network_bytes <= data + size);
    }
    return 0;
}
