/* Plays a recording against a clock: pause, speed and seeking. */
#pragma once

#include "engine/formats/recording_reader.h"

struct replay {
    struct recording_reader *reader;
    int64_t position_ns; /* -1 before the first event */
    int64_t first_ns;
    double speed;
    bool paused;
    bool ended;
    struct fault fault; /* why it ended early */
    bool has_next;
    struct event next;
};

/* Takes over the reader. */
void replay_init(struct replay *replay, struct recording_reader *reader);
void replay_finish(struct replay *replay);
/* Lets real time pass. */
void replay_advance(struct replay *replay, int64_t elapsed_ns);
/* The next event that is due. */
bool replay_poll(struct replay *replay, struct event *event);
/* Starts the model afresh, to be refilled by polling. False if a pipe cannot go back that far. */
bool replay_seek(struct replay *replay, struct model *model, int64_t time_ns);
