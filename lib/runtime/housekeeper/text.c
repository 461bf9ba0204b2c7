#include "runtime/housekeeper/text.h"

#include "base/bits.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_ROOM_BYTES ((size_t)64 << 10)

static bool grow(struct printed_text *text, size_t wanted_bytes)
{
    size_t room_bytes = next_power_of_two(wanted_bytes);
    char *bytes =
        mmap(NULL, room_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    if (text->bytes) {
        memcpy(bytes, text->bytes, text->size_bytes);
        munmap(text->bytes, text->room_bytes);
    }
    text->bytes = bytes;
    text->room_bytes = room_bytes;
    return true;
}

static ssize_t append(void *cookie, const char *bytes, size_t size_bytes)
{
    struct printed_text *text = cookie;
    if (size_bytes > text->room_bytes - text->size_bytes &&
        !grow(text, text->size_bytes + size_bytes))
        return 0;
    memcpy(text->bytes + text->size_bytes, bytes, size_bytes);
    text->size_bytes += size_bytes;
    return (ssize_t)size_bytes;
}

bool hp_priv_text_open(struct printed_text *text)
{
    return grow(text, FIRST_ROOM_BYTES) &&
           (text->stream = fopencookie(text, "w", (cookie_io_functions_t){.write = append})) &&
           !setvbuf(text->stream, text->stream_buffer, _IOFBF, sizeof text->stream_buffer);
}

void hp_priv_text_close(struct printed_text *text)
{
    if (text->stream)
        fclose(text->stream);
    if (text->bytes)
        munmap(text->bytes, text->room_bytes);
}
