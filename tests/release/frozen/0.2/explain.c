/* Threads in traces and events, stacks, and the recorder's bound. */
#include "../0.1/check.h"

#include <hotpath/recorder.h>
#include <hotpath/trace.h>

int main(void)
{
    static const char *const marks[] = {"before", "after", NULL};
    static struct hp_recorder recorder;
    static struct hp_trace trace;
    const struct hp_recorder_opts opts = {.allow_less = true, .stacks = true, .bytes_per_s = 8192};
    struct hp_request request;
    struct hp_trace_record record;
    set_up(hp_trace_footprint(NULL) + hp_recorder_footprint(&opts));
    OK(hp_trace_init(&trace, &arena, &the_clock, marks, NULL, &err));
    hp_request_begin(&request, 1);
    hp_request_mark(&request, 0, hp_clock_ticks(&the_clock));
    OK(hp_recorder_open(&recorder, &arena, &the_clock, "explain.events", &opts, &err));
    CHECK(!(recorder.recorded & HP_RECORDED_KERNEL) || recorder.recorded & HP_RECORDED_STACKS);
    hp_request_mark(&request, 1, hp_clock_ticks(&the_clock));
    CHECK(request.threads[1] == recorder.thread);
    hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
    CHECK(hp_trace_read(&trace, &record) && record.threads[0] == HP_THREAD_UNRECORDED &&
          record.threads[1] == recorder.thread);
    OK(hp_recorder_close(&recorder, &err));

    struct hp_recorder_reader reader;
    struct hp_event event;
    OK(hp_recorder_reader_open(&reader, "explain.events", &err));
    CHECK(hp_recorder_reader_next(&reader, &event, &err) == 1 && event.thread == record.threads[1]);
    CHECK(event.kind != HP_EVENT_OMITTED && event.kind != HP_EVENT_OMITTED_TURNS);
    hp_recorder_reader_close(&reader);
    return 0;
}
