/* `stackshift-agent doctor`: whether this host can be sampled and its windows delivered. */
#pragma once

/* argv[0] is the command's name. Returns the exit status. */
int doctor_run(int argc, char **argv);
