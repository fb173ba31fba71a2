#include "engine/device/machine.h"

#include "engine/device/sim/sim.h"

struct machine *machine_create(const char *scenario, struct fault *fault)
{
    if (!scenario)
        return cuda_machine_create();
    struct scenario read;
    return scenario_load(scenario, &read, fault) ? sim_machine_create(&read) : NULL;
}
