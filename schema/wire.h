/*
 * What an agent and a collector say to each other.
 *
 * A window is a pprof profile (schema/pprof.proto) compressed with zstd. It stays readable by any
 * pprof tool: what is ours travels in comments of the form KEY=VALUE, in sample labels, and in
 * fields numbered from 1000. Readers ignore keys and fields that they do not know; a change that
 * an older collector would misread raises WIRE_VERSION.
 *
 *   POST /api/v1/windows       a window. 200 once it is durable, also for a resend. 429 and 5xx
 *                              mean "send it again"; 401 and 403 wait for new credentials; any
 *                              other 4xx means that this window will never be accepted.
 *   HEAD /api/v1/binaries/ID   200 if the collector needs nothing more for this build id, 404 if
 *                              it wants the file.
 *   PUT  /api/v1/binaries/ID   an ELF file compressed with zstd: the binary or its debug file.
 *
 * Errors have the body {"error": "the cause"}. An agent also repeats a request after 404, 405, 407
 * and 408, which come from proxies and never from the collector's route for windows.
 *
 * With --output, an agent writes each window to a folder as TIME.pprof.zst, and to binaries/ID
 * there the binaries that can no longer be found at their paths.
 */
#pragma once

#define WIRE_VERSION 1

#define WIRE_PATH_WINDOWS "/api/v1/windows"
#define WIRE_PATH_BINARIES "/api/v1/binaries/"

#define WIRE_FOLDER_WINDOW_SUFFIX ".pprof.zst"
#define WIRE_FOLDER_BINARIES "binaries"

#define WIRE_COMMENT_VERSION "stackshift.version"
#define WIRE_COMMENT_WINDOW "stackshift.window" /* 32 hexadecimal digits */
#define WIRE_COMMENT_HOST "stackshift.host"
#define WIRE_COMMENT_COUNTER "stackshift.count." /* followed by the counter's name */

#define WIRE_LABEL_SERVICE "service"
#define WIRE_LABEL_RELEASE "release"
#define WIRE_LABEL_SOURCE "identity_source"
#define WIRE_LABEL_BUILD_ID "build_id"
#define WIRE_LABEL_COMMIT "commit"

/* The identity sources that outrank a build id registered with `release add --binary`. */
#define WIRE_SOURCE_FLAG "flag"
#define WIRE_SOURCE_RULE "rule"

/* Counters of samples. An agent may send others; these three are stored. */
#define WIRE_COUNTER_LOST "lost"
#define WIRE_COUNTER_TRUNCATED "truncated"
#define WIRE_COUNTER_UNNAMED "unnamed"
/* Stacks under FRAME_INCOMPLETE. */
#define WIRE_COUNTER_INCOMPLETE "incomplete"
/* Samples that lack some of a language runtime's names, by cause. */
#define WIRE_COUNTER_RUNTIME_UNSUPPORTED "runtime_unsupported"
#define WIRE_COUNTER_RUNTIME_WITHOUT_FLAGS "runtime_without_flags"
#define WIRE_COUNTER_RUNTIME_UNREADABLE "runtime_unreadable"

/* Frames that stand for missing knowledge. The first two take the place of a stack's root. */
#define FRAME_TRUNCATED "[truncated]"	/* deeper than the copied part of the stack */
#define FRAME_INCOMPLETE "[incomplete]" /* unwinding stopped early */
#define FRAME_UNKNOWN "[unknown]"	/* an address in no known file */

/*
 * The frames of these modules are named on the host, as their runtime spells them. For scripts, the
 * variant is the file's path within its package, which is the same wherever a release is unpacked.
 */
#define MODULE_PYTHON "[python]"
#define MODULE_NODE "[node]"
#define MODULE_JVM "[jvm]"

#define FRAME_NODE_WITHOUT_FLAGS "[node without flags]" /* generated code, and no perf map */
#define FRAME_JVM_WITHOUT_FLAGS "[jvm without flags]"
#define FRAME_GENERATED "[generated]"	  /* code that the perf map does not name */
#define FRAME_INTERPRETED "[interpreted]" /* a method of the JVM's that it does not name */
/* Each of those hides functions that may have names at another time. */
#define FRAMES_FOR_LOST_NAMES \
	FRAME_NODE_WITHOUT_FLAGS, FRAME_JVM_WITHOUT_FLAGS, FRAME_GENERATED, FRAME_INTERPRETED
#define FRAME_REGEXP "[regexp]"
#define FRAME_ANONYMOUS "<anonymous>" /* all the functions without a name in a JavaScript file */
