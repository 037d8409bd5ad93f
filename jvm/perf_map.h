/*
 * What the JVM library writes to /tmp/perf-PID.map and the agent reads. It is perf's format, with a
 * second line for an entry that has parts, which perf skips. Numbers are hexadecimal.
 *
 *   7f3a10 c0 com.shop.Cart.total
 *   #20:0 48:1 60:2 <tab> 0 com.shop.Line.price <tab> 1 java.lang.Math.max
 *
 * The second line starts with stretches, END:PART. Each reaches from the end of the one before, as
 * a distance from the entry's start. Then come the parts, numbered from 1, as CALLER NAME. Part 0
 * is the entry itself. Here, bytes 48 to 5f are max, inlined into price, inlined into total.
 *
 * A second line in any other form is ignored, which is how a later format will be told apart.
 */
#pragma once

/* HotSpot's own name for its interpreter. */
#define JVM_MAP_INTERPRETER "Interpreter"
/* An entry that is metadata and not code. Each part is a method, with a stretch of one byte. */
#define JVM_MAP_METHODS "methods"

/* Of an entry with both its lines. Parts that would not fit are left out. */
#define JVM_MAP_ENTRY_MAX_BYTES (256u << 10)
#define JVM_MAP_MAX_PARTS 1024
