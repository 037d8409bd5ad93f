/* What `record` gives Node and the JVM, and `status` asks services for. */
#pragma once

#define NODE_FLAGS "--perf-basic-prof-only-functions --interpreted-frames-native-stack"
/* With -agentpath for the library. */
#define JVM_FLAGS "-XX:+PreserveFramePointer"
#define JVM_LIBRARY_NAME "libstackshift-jvm.so"
