/* A recording as a source of events, played against a clock: pause, speed and seeking. */
#pragma once

#include "engine/formats/recording_reader.h"
#include "engine/types/source.h"

/* Takes ownership of the reader. */
struct source *replay_create(struct recording_reader *reader);
