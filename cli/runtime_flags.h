/* What Node and the JVM need in their environment for their functions to be named. */
#pragma once

/*
 * Adds it to this process's environment, for the command that is about to be run. What is there
 * already comes last, and so wins. Without libstackshift-jvm.so, a JVM gets only frame pointers.
 */
void runtime_flags_export(void);
