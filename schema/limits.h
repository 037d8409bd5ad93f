/* Every limit on what comes from outside, with its reason. docs/limits.md repeats them. */
#pragma once

/* A window of 128 busy cores is about 2 MB compressed and 20 MB expanded. */
#define LIMIT_WINDOW_BYTES (32u << 20)
#define LIMIT_WINDOW_EXPANDED_BYTES (256u << 20)
/* Imported files are text, which is ten times as wordy as a window. */
#define LIMIT_PROFILE_FILE_BYTES (2047u << 20)
/* 128 KiB of stack holds 8,192 of the smallest frames; inlining multiplies them. */
#define LIMIT_STACK_FRAMES 16384u
/* All the frames of one profile's distinct stacks: 256 MB of memory. */
#define LIMIT_PROFILE_FRAMES (64u << 20)
/* Template-heavy C++ names reach a few kilobytes before they are normalised. */
#define LIMIT_NAME_BYTES 16384u
/* A service, release or host name. DNS allows 253. */
#define LIMIT_LABEL_BYTES 255u
/* A year on 1,000 cores. Hundreds of these can be added without overflowing 64 bits. */
#define LIMIT_PROFILE_CPU_NS (UINT64_C(1) << 55)
/* An agent reports about a dozen. */
#define LIMIT_PROFILE_COUNTERS 256u
/* A window is one observation; a longer one says nothing about any release. */
#define LIMIT_WINDOW_SECONDS (7 * 86400)
/* The largest browsers and databases are about 2 GB with their debug information. */
#define LIMIT_BINARY_BYTES (UINT64_C(4) << 30)
/* Generated amalgamations, such as SQLite's at 9 MB, are the largest files that hold functions. */
#define LIMIT_SOURCE_FILE_BYTES (32u << 20)
/* A manifest or a time series: several million rows. */
#define LIMIT_TABLE_BYTES (512u << 20)
/* Hosts of one service whose sums are also kept apart; more add little to a paired comparison. */
#define LIMIT_PANEL_HOSTS 64u
/* Three times the hosts that one collector is sized for; an idle connection takes up to 32 KB. */
#define LIMIT_CONNECTIONS 16384u
/* Bodies in memory that are not stored yet: a minute of windows from 5,000 busy hosts. */
#define LIMIT_WAITING_BYTES (256u << 20)
/* Binaries on their way to disk. After a deploy, every host offers the same ones. */
#define LIMIT_UPLOADS 16u
/* Each costs tiles and a detector's pass. More than this means that names hold a pid or a date. */
#define LIMIT_SERVICES 10000u
/* Distinct names in one profile. A minute on 128 busy cores has some tens of thousands. */
#define LIMIT_PROFILE_FUNCTIONS (1u << 20)
/* How far after the collector's time a sent window may start. NTP keeps clocks within a second. */
#define LIMIT_WINDOW_AHEAD_S 600
/* And how far before it: longer than an outage that an agent's spool can bridge. */
#define LIMIT_WINDOW_AGE_S (30 * 86400)
/* How far ahead an import may be, if its service has data that is not: past any zone's error. */
#define LIMIT_IMPORT_AHEAD_S (INT64_C(30) * 86400)
/* A host is silent after this long without a window, or after five base steps if that is longer. */
#define LIMIT_SILENCE_S 300
/* In one answer: over four months by the minute. As JSON in memory, each takes almost 1 KB. */
#define LIMIT_SERIES_POINTS 200000u
/* In one flame graph: four times what the page asks for, and about 40 MB as JSON in memory. */
#define LIMIT_FLAME_NODES 200000u
/* No host has this many busy cores. Nanoseconds that are read as samples come to millions. */
#define LIMIT_IMPORT_CORES 100000
/* Queries that wait for a thread. With more, the last would be stale when it is answered. */
#define LIMIT_WAITING_QUERIES 1024u
/* A file of tokens, certificates or a key. A bundle of every public authority is 200 KB. */
#define LIMIT_CREDENTIAL_BYTES (4u << 20)
/* In the name of a Pyroscope series. A pod has a few dozen at most. */
#define LIMIT_PYROSCOPE_LABELS 128u
/* A note with feedback is a few sentences; the story belongs in a ticket. */
#define LIMIT_FEEDBACK_NOTE_BYTES 2000u
/* Kept of each finding's feedback. The oldest goes when there is more. */
#define LIMIT_FEEDBACK_ENTRIES 50u
/* A longer mute would be forgotten, and `expected` says what is meant. */
#define LIMIT_MUTE_DAYS 366
/* A link in a notification. Three of them, with their commits' subjects, fit a section of Slack's.
 */
#define LIMIT_LINK_BYTES 500u
/* Each has a thread and a connection to the store. Alertmanager can route more finely. */
#define LIMIT_ALERT_ROUTES 200u
/* In one experiment. Each one that is judged widens the intervals of the others. */
#define LIMIT_EXPERIMENT_METRICS 16u
/* In one comparison. By then a noise of 100% is averaged down to 3%. */
#define LIMIT_EXPERIMENT_PAIRS 20000u
/* Of each line in which a printed metric is looked for: enough for results as one line of JSON. */
#define LIMIT_PRINTED_LINE_BYTES (1u << 20)
/* In the range of a bisection: as many as a release of Linux has. Their ancestry takes 50 MB. */
#define LIMIT_BISECT_COMMITS 20000u
