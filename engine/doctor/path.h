/* Works out the way from a GPU to the host, and which link its rates are to be judged by. */
#pragma once

#include "engine/doctor/subject.h"

/* Call it once the subject's pinned rates have been picked. */
void path_trace(struct subject *subject);
/* Whether the port that the card sits in was read. A guest's ports are made up. */
bool path_has_real_port(const struct subject *subject);
/* The link that the card's name promises. A laptop's name gives no width, so for one it is the
 * wider or the narrower wiring, whichever this rate calls for. */
struct link path_card_link_for(const struct subject *subject, double gb_per_s);
